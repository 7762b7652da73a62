#include "catalog/render.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/bundle.h"
#include "catalog/eval/compiler.h"
#include "lang/format.h"
#include "lang/value_json.h"

#include <sodium.h>

#define MILLISECONDS_PER_SECOND 1000

static int to_data(Run *run, Value value, Value *ret_data);

static int array_to_data(Run *run, const Array *array, Value *ret_data)
{
    Array *items = NEW(run, Array);

    FOR_EACH (item, array) {
        Value data;
        TRY(to_data(run, *item, &data));
        vec_push(run, items, data);
    }
    *ret_data = value_array(items);
    return 0;
}

static int key_to_data(Run *run, Value key, Value *ret_data)
{
    Buf text = {.run = run};

    if (dialect_has(run, DIALECT_RICH_CATALOGS))
        return to_data(run, key, ret_data);
    TRY(format_ruby_text(&text, key.kind == VALUE_UNDEF ? UNDEF : key));
    *ret_data = value_string(buf_str(&text));
    return 0;
}

static int hash_to_data(Run *run, const Hash *hash, Value *ret_data)
{
    Hash *entries = NEW(run, Hash);

    FOR_EACH (entry, hash) {
        Value key, data;
        TRY(key_to_data(run, entry->key, &key));
        TRY(to_data(run, entry->value, &data));
        hash_set(run, entries, key, data);
    }
    *ret_data = value_hash(entries);
    return 0;
}

static int sensitive_in_format_1(Run *run, Value sensitive, Value *ret_data)
{
    Hash *tagged = NEW(run, Hash);
    Value content;

    TRY(to_data(run, *sensitive.sensitive, &content));
    hash_set_text(run, tagged, "__pcore_type__", value_text("Sensitive"));
    hash_set_text(run, tagged, "__pcore_value__", content);
    *ret_data = value_hash(tagged);
    return 0;
}

/* As `puppet catalog compile` has it. Without rich data, keys are text, and so is every value that JSON lacks
 * but a Sensitive. */
static int to_data(Run *run, Value value, Value *ret_data)
{
    TRY(run_check_stack(run, NO_POS));
    *ret_data = value;
    switch (value.kind) {
    case VALUE_STRING:
        if (value.is_raw && dialect_has(run, DIALECT_RICH_CATALOGS))
            ret_data->kind = VALUE_BINARY;
        return 0;
    case VALUE_ARRAY:
        return array_to_data(run, value.array, ret_data);
    case VALUE_HASH:
        return hash_to_data(run, value.hash, ret_data);
    case VALUE_SENSITIVE:
        return dialect_has(run, DIALECT_CATALOG_FORMAT_2) ? 0 : sensitive_in_format_1(run, value, ret_data);
    case VALUE_REFERENCE:
        if (str_is(value.reference->type, "Class"))
            *ret_data =
                value_reference(run, value.reference->type, catalog_type_name(run, value.reference->title));
        return 0;
    case VALUE_DEFAULT:
    case VALUE_BINARY:
    case VALUE_REGEXP:
    case VALUE_TYPE:
    case VALUE_TIMESTAMP:
    case VALUE_TIMESPAN:
    case VALUE_SEMVER:
    case VALUE_SEMVER_RANGE:
    case VALUE_URI:
    case VALUE_DEFERRED:
    case VALUE_ERROR:
        if (dialect_has(run, DIALECT_RICH_CATALOGS))
            return 0;
        ret_data->kind = VALUE_STRING;
        return format_text(run, value, &ret_data->string);
    default:
        return 0;
    }
}

/* The parameters that the title implies and the resource does not hold. */
static void add_implied(Run *run, const Resource *resource, json_t *parameters)
{
    Str name = resource->title;

    /* Puppet leaves the name out only where the title is a string, and that of its own `main` is not. */
    if (resource->declaration->title.kind != VALUE_STRING ||
        (!resource->declaration->scope && str_is(name, "main")))
        json_object_set_new(parameters, resource_name_attribute(resource).ptr, json_from_str(run, name));
    if (!str_is(resource->type, "File"))
        return;
    while (name.len > 1 && str_ends_with(name, STR("/")))
        name.len--;
    if (name.len < resource->title.len && !resource_attribute(resource, "path"))
        json_object_set_new(parameters, "path", json_from_str(run, name));
}

static int add_parameters(Run *run, const Resource *resource, json_t *json)
{
    json_auto_t *parameters = json_object(), *sensitive = json_array();
    Str namevar = resource_name_attribute(resource);

    add_implied(run, resource, parameters);
    FOR_EACH (attribute, &resource->attributes) {
        Value value = bundle_unfold(run, attribute->value);
        Str name = str_lower(run, attribute->name);
        json_t *item;

        if (value.kind == VALUE_SENSITIVE) {
            json_array_append_new(sensitive, json_from_str(run, name));
            value = *value.sensitive;
        }
        if (value.kind == VALUE_UNDEF ||
            (str_equal(attribute->name, namevar) && value_identical(value, value_string(resource->title))))
            continue;
        if (to_data(run, value, &value) < 0 || value_to_json(run, value, JSON_STYLE_CATALOG, &item) < 0)
            return error_wrap(run, attribute->pos, "%s: %.*s", resource_label(run, resource),
                              STR_ARG(attribute->name));
        json_object_set_new(parameters, str_c(run, name), item);
    }
    if (resource->condition.value.kind != VALUE_UNDEF) {
        json_t *tests;
        TRY(value_to_json(run, resource->condition.value, JSON_STYLE_CATALOG, &tests));
        json_object_set_new(json, "when", tests);
    }
    if (json_object_size(parameters) > 0)
        json_object_set(json, "parameters", parameters);
    if (json_array_size(sensitive) > 0)
        json_object_set(json, "sensitive_parameters", sensitive);
    return 0;
}

static const char *kind_name(const Resource *resource)
{
    if (resource->kind == RESOURCE_PLAIN || resource->kind == RESOURCE_STAGE)
        return "compilable_type";
    if (resource->kind == RESOURCE_DEFINED)
        return "defined_type";
    return resource->declaration->line ? "class" : "unknown";
}

static int add_resource(Run *run, const Resource *resource, json_t *resources)
{
    json_t *json =
        json_pack("{s:o, s:o, s:o}", "type", json_from_str(run, resource->type), "title",
                  json_from_str(run, resource->title), "tags", json_from_str_list(run, &resource->tags));
    const Source *source = resource->pos.source;

    json_array_append_new(resources, json);
    if (resource->declaration->line && source) {
        if (!str_is(str_from(source->path), COMPILE_CODE_PATH)) {
            const char *path =
                path_is_absolute(str_from(source->path)) ? source->path : path_absolute(run, source->path);
            json_object_set_new(json, "file", json_from_str(run, str_from(path)));
        }
        json_object_set_new(json, "line", json_integer(resource->declaration->line));
    }
    json_object_set_new(json, "exported", json_boolean(resource->declaration->is_exported));
    if (dialect_has(run, DIALECT_CATALOG_FORMAT_2))
        json_object_set_new(json, "kind", json_string(kind_name(resource)));
    return add_parameters(run, resource, json);
}

static json_t *label_json(Run *run, const Resource *resource)
{
    return json_from_str(run,
                         str_format(run, "%.*s[%.*s]", STR_ARG(resource->type), STR_ARG(resource->title)));
}

static const char *random_uuid(Run *run)
{
    uint16_t parts[8];

    randombytes_buf(parts, sizeof parts);
    return text_format(run, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", parts[0], parts[1], parts[2],
                       parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6], parts[7]);
}

int render_json(Run *run, Site *site, const Catalog *catalog, json_t **ret_json)
{
    json_auto_t *resources = json_array(), *edges = json_array();
    Str certname;

    TRY(site_certname(run, site, &certname));
    FOR_EACH (resource, &catalog->resources) {
        TRY(add_resource(run, *resource, resources));
        FOR_EACH (container, &(*resource)->containers)
            json_array_append_new(edges, json_pack("{s:o, s:o}", "source", label_json(run, *container),
                                                   "target", label_json(run, *resource)));
    }
    *ret_json =
        json_pack("{s:o, s:o, s:I, s:n, s:s, s:i, s:o, s:O, s:O, s:o}", "tags",
                  json_from_str_list(run, &catalog->tags), "name", json_from_str(run, certname), "version",
                  (json_int_t)(clock_wall_ms() / MILLISECONDS_PER_SECOND), "code_id", "catalog_uuid",
                  random_uuid(run), "catalog_format", dialect_has(run, DIALECT_CATALOG_FORMAT_2) ? 2 : 1,
                  "environment", json_from_str(run, str_from(site->environment)), "resources", resources,
                  "edges", edges, "classes", json_from_str_list(run, &catalog->classes));
    return 0;
}

static void add_vertex(Run *run, const Resource *resource, Buf *out)
{
    Str label = log_clean(run, str_from(resource_label(run, resource)));

    label = str_replace(run, str_replace(run, label, STR("\\"), STR("\\\\")), STR("\""), STR("\\\""));
    buf_printf(out, "    r%zu [label=\"%.*s\"%s];\n", resource->index, STR_ARG(label),
               resource->kind == RESOURCE_PLAIN ? "" : ", shape=folder");
    FOR_EACH (container, &resource->containers)
        buf_printf(out, "    r%zu -> r%zu [style=dotted, arrowhead=none];\n", (*container)->index,
                   resource->index);
}

static int add_relationships(Run *run, const Catalog *catalog, const Resource *resource, Buf *out)
{
    for (size_t i = 0; i < COUNT_OF(relationship_kinds); i++) {
        const RelationshipKind *kind = &relationship_kinds[i];
        const Attribute *attribute = resource_attribute(resource, kind->attribute);
        const Array *references =
            value_flatten(run, attribute ? bundle_unfold(run, attribute->value) : UNDEF);

        for (size_t k = 0; attribute && k < references->count; k++) {
            Resource *other;
            TRY(catalog_resolve(run, catalog, references->items[k], attribute->pos, &other));
            buf_printf(out, "    r%zu -> r%zu%s;\n", (kind->comes_first ? resource : other)->index,
                       (kind->comes_first ? other : resource)->index,
                       kind->refreshes ? " [label=\"refresh\"]" : "");
        }
    }
    return 0;
}

int render_graph(Run *run, const Catalog *catalog, Str *ret_text)
{
    Buf out = {.run = run};

    buf_add_text(&out, "digraph catalog {\n    rankdir=LR;\n    node [shape=box];\n");
    FOR_EACH (resource, &catalog->resources)
        add_vertex(run, *resource, &out);
    FOR_EACH (resource, &catalog->resources)
        TRY(add_relationships(run, catalog, *resource, &out));
    buf_add_text(&out, "}\n");
    *ret_text = buf_str(&out);
    return 0;
}
