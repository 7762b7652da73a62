/* While the catalog is compiled, `shares` of the first declaration lists all of them, and that of a further
 * one holds the first. shared_finish then makes the first one's list anew, of those that agree. */
#include "catalog/shared.h"

#include "base/path.h"
#include "catalog/eval/scope.h"
#include "catalog/yaml/search.h"
#include "lang/format.h"

/* How to compare an attribute that a declaration leaves unset. Any that is not listed must be unset in both.
 */
typedef struct Unset {
    const char *type, *attribute;
    const char *means; /* NULL if it is then not managed, so that another class is free to set it. */
} Unset;

static const Unset unsets[] = {
    {"Package", "ensure", "present"},
    {"Package", "mark"},
    {"Package", "configfiles", "keep"},
    {"Package", "allowcdrom", "false"},
    {"Package", "install_only", "false"},
    {"Package", "noop", "false"},
    {"File", "owner"},
    {"File", "group"},
    {"File", "mode"},
    {"File", "recurse", "false"},
    {"File", "purge", "false"},
    {"File", "force", "false"},
    {"File", "replace", "true"},
    {"File", "show_diff", "true"},
    {"File", "links", "manage"},
    {"File", "noop", "false"},
};

static bool is_directory(const Resource *resource)
{
    return str_is(resource->type, "File") &&
           value_identical(resource_get(resource, "ensure"), value_text("directory"));
}

static bool may_share(const Resource *first, const Resource *further)
{
    const Resource *declarer = further->declaration->scope->resource;
    if (!first->from_yaml || first->declaration->scope->resource == declarer)
        return false;
    /* What it has declared itself stands behind it in the catalog. */
    for (size_t i = first->shares.count; i > 0 && first->shares.items[i - 1]->index > declarer->index; i--)
        if (first->shares.items[i - 1]->declaration->scope->resource == declarer)
            return false;
    return str_is(first->type, "Package") || is_directory(first) || is_directory(further);
}

/* The one resource that has any of the keys; or NULL. */
static Resource *find_holder(const Catalog *catalog, const StrList *keys)
{
    Resource *holder = NULL;
    FOR_EACH (key, keys) {
        Resource *other = map_get(&catalog->by_name, *key);
        if (other && holder && other != holder)
            return NULL;
        holder = other ? other : holder;
    }
    return holder;
}

static void lend_names(Run *run, Catalog *catalog, const Resource *further, Resource *first)
{
    StrList keys = catalog_keys(run, further);
    FOR_EACH (key, &keys)
        if (!map_get(&catalog->by_name, *key))
            map_set(run, &catalog->by_name, *key, first);
}

int shared_declare(Run *run, Catalog *catalog, Resource *resource)
{
    if (!resource->from_yaml || !(str_is(resource->type, "Package") || str_is(resource->type, "File")))
        return catalog_add(run, catalog, resource);
    StrList keys = catalog_keys(run, resource);
    Resource *first = find_holder(catalog, &keys);
    if (!first || !may_share(first, resource))
        return catalog_add(run, catalog, resource);

    if (first->shares.count == 0)
        vec_push(run, &first->shares, first);
    vec_push(run, &first->shares, resource);
    vec_push(run, &resource->shares, first);
    lend_names(run, catalog, resource, first);
    resource->index = catalog->resources.count;
    vec_push(run, &catalog->resources, resource);
    return 0;
}

/* Agreeing. */

static const Unset *find_unset(const Resource *resource, Str name)
{
    for (size_t i = 0; i < COUNT_OF(unsets); i++)
        if (str_is(resource->type, unsets[i].type) && str_is(name, unsets[i].attribute))
            return &unsets[i];
    return NULL;
}

/* Relationships, tags and aliases. */
static bool adds_up(Str name)
{
    const ParamSpec *spec = schema_param(&metaparameters, name);
    return spec && spec->flags & PARAM_LIST;
}

/* The one form of a value that has several. */
static Value normal_value(Run *run, const Resource *resource, const ParamSpec *spec, Value value)
{
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY && value.array->count == 1)
        value = value.array->items[0];
    if (value.kind == VALUE_BOOLEAN)
        return value_text(value.boolean ? "true" : "false");
    if (value.kind == VALUE_INTEGER)
        return value_string(str_format(run, "%lld", (long long)value.integer));
    if (value.kind != VALUE_STRING)
        return value;
    if (spec->kind == PARAM_BOOLEAN && (str_is(value.string, "yes") || str_is(value.string, "no")))
        return value_text(str_is(value.string, "yes") ? "true" : "false");
    if (spec->flags & PARAM_NAMEVAR && resource->schema->canonical_name)
        return value_string(resource->schema->canonical_name(run, value.string));
    bool is_installed = str_is(str_from(spec->name), "ensure") && str_is(value.string, "installed");
    return is_installed ? value_text("present") : value;
}

/* What the resource asks for; undef if it does not say. */
static Value wish_of(Run *run, const Resource *resource, const ParamSpec *spec)
{
    Value value = resource_get(resource, spec->name);
    const Unset *unset = find_unset(resource, str_from(spec->name));
    if (value.kind == VALUE_UNDEF && spec->flags & PARAM_NAMEVAR)
        value = value_string(resource->title);
    if (value.kind == VALUE_UNDEF && unset && unset->means)
        value = value_text(unset->means);
    return normal_value(run, resource, spec, value);
}

/* A relative source is looked for beside the class that names it. */
static Str real_source(Run *run, const Resource *resource, Str source)
{
    Site *site = resource->declaration->scope->compiler->site;
    const char *path = yaml_source_find(run, site, resource->folders, source);
    return str_from(path ? path_absolute(run, path) : "");
}

static bool finds_same_sources(Run *run, const Resource *a, const Resource *b)
{
    const Array *sources = value_flatten(run, value_unwrap(resource_get(a, "source")));
    FOR_EACH (source, sources) {
        if (source->kind != VALUE_STRING || !yaml_source_is_relative(source->string))
            continue;
        if (!str_equal(real_source(run, a, source->string), real_source(run, b, source->string)))
            return false;
    }
    return true;
}

/* All instances of a type have their steps at the same places. */
static const char *place_of(Run *run, const Resource *declared)
{
    const Resource *declarer = declared->declaration->scope->resource;
    const char *place = pos_text(run, declared->pos);
    return declarer->kind == RESOURCE_DEFINED
               ? text_format(run, "%s in %s", place, resource_label(run, declarer))
               : place;
}

static int refuse(Run *run, const Resource *earlier, const Resource *further, const char *name,
                  const char *how)
{
    const Attribute *attribute = resource_attribute(further, name);
    return error_set(run, attribute && attribute->pos.source ? attribute->pos : further->pos,
                     "duplicate declaration: %s is already declared at %s, and the two disagree on '%s': %s",
                     resource_label(run, further), place_of(run, earlier), name, how);
}

static const char *shown(Run *run, const Resource *resource, const ParamSpec *spec)
{
    Value value = resource_get(resource, spec->name);
    if (value.kind == VALUE_UNDEF && spec->flags & PARAM_NAMEVAR)
        value = value_string(resource->title);
    return value.kind == VALUE_UNDEF ? "unset" : format_for_message(run, value);
}

static int compare_attributes(Run *run, const TypeSchema *schema, const Resource *earlier,
                              const Resource *further)
{
    for (const ParamSpec *spec = schema->params; spec < schema->params + schema->n_params; spec++) {
        if (adds_up(str_from(spec->name)) || spec->flags & PARAM_IGNORED)
            continue;
        Value there = wish_of(run, earlier, spec), here = wish_of(run, further, spec);
        bool is_left_open = (there.kind == VALUE_UNDEF || here.kind == VALUE_UNDEF) &&
                            find_unset(further, str_from(spec->name));
        if (!is_left_open && !value_identical(there, here))
            return refuse(run, earlier, further, spec->name,
                          text_format(run, "it is %s here and %s there", shown(run, further, spec),
                                      shown(run, earlier, spec)));
        if (str_is(str_from(spec->name), "source") && is_directory(further) &&
            !finds_same_sources(run, earlier, further))
            return refuse(run, earlier, further, spec->name, "the name leads each to another place");
    }
    return 0;
}

/* A directory runs no command. */
static bool needs_sandbox(const Resource *resource)
{
    return resource->sandbox.len > 0 && str_is(resource->type, "Package");
}

static int check_agreement(Run *run, const Resource *earlier, const Resource *further)
{
    const Resource *waiting = earlier->postponed.count ? earlier : further;
    if (waiting->postponed.count)
        return refuse(run, earlier, further, str_c(run, waiting->postponed.items[0].name),
                      "a value that is known only during the run cannot be compared");
    if (earlier->condition.value.kind != VALUE_UNDEF || further->condition.value.kind != VALUE_UNDEF)
        return refuse(run, earlier, further, "when",
                      "a test that is made only during the run cannot be shared");
    TRY(compare_attributes(run, further->schema, earlier, further));
    TRY(compare_attributes(run, &metaparameters, earlier, further));
    if (needs_sandbox(earlier) && needs_sandbox(further) && !str_equal(earlier->sandbox, further->sandbox))
        return refuse(run, earlier, further, "sandbox",
                      text_format(run, "it is '%.*s' here and '%.*s' there", STR_ARG(further->sandbox),
                                  STR_ARG(earlier->sandbox)));
    return 0;
}

/* Joining. */

static Resource *as_declared(Run *run, const Resource *resource)
{
    Resource *copy = NEW(run, Resource);
    *copy = (Resource){.type = resource->type,
                       .title = resource->title,
                       .schema = resource->schema,
                       .pos = resource->pos,
                       .from_yaml = true,
                       .sandbox = resource->sandbox,
                       .folders = resource->folders,
                       .condition = resource->condition,
                       .declaration = resource->declaration};
    vec_push(run, &copy->containers, resource->containers.items[0]);
    FOR_EACH (attribute, &resource->attributes)
        resource_set(run, copy, attribute->name, attribute->value, attribute->pos);
    FOR_EACH (attribute, &resource->postponed)
        vec_push(run, &copy->postponed, *attribute);
    return copy;
}

/* What adds up becomes a list of the resource's own, to which join appends. */
static void take_attribute(Run *run, Resource *first, const Attribute *attribute)
{
    Value value =
        adds_up(attribute->name) ? value_array(value_flatten(run, attribute->value)) : attribute->value;
    resource_set(run, first, attribute->name, value, attribute->pos);
}

static void join(Run *run, Resource *first, Resource *further)
{
    FOR_EACH (attribute, &further->attributes) {
        const Attribute *present = resource_attribute(first, str_c(run, attribute->name));
        if (!present) {
            take_attribute(run, first, attribute);
        } else if (adds_up(attribute->name)) {
            const Array *more = value_flatten(run, attribute->value);
            FOR_EACH (item, more)
                vec_push(run, (Array *)present->value.array, *item);
        }
    }
    FOR_EACH (tag, &further->tags)
        tags_add(run, &first->tags, *tag);
    if (!needs_sandbox(first) && needs_sandbox(further))
        first->sandbox = further->sandbox;
    vec_push(run, &first->containers, further->containers.items[0]);
    vec_push(run, &first->shares, further);
}

int shared_finish(Run *run, Catalog *catalog, Resource *resource)
{
    Resource *first = resource->shares.count ? resource->shares.items[0] : NULL;
    if (!first)
        return catalog_add(run, catalog, resource);
    /* A module's Ruby may have removed the first. */
    if (first == resource || first->declaration->is_virtual) {
        resource->shares = (ResourceList){0};
        vec_push(run, &resource->shares, as_declared(run, resource));
        FOR_EACH (attribute, &resource->attributes)
            take_attribute(run, resource, attribute);
        return catalog_add(run, catalog, resource);
    }
    lend_names(run, catalog, resource, first);
    /* The first has all that the others asked for. Only a message needs the one that asked. */
    if (check_agreement(run, first, resource) < 0) {
        resource->shares = (ResourceList){0};
        FOR_EACH (earlier, &first->shares)
            TRY(check_agreement(run, *earlier, resource));
        return -1;
    }
    join(run, first, resource);
    return 0;
}

/* Asking. */

Resource *shared_resource_of(const Resource *declared)
{
    if (declared->shares.count == 0 || declared->declaration->is_virtual)
        return NULL;
    Resource *first = declared->shares.count > 1 ? (Resource *)declared : declared->shares.items[0];
    return first->shares.count > 1 ? first : NULL;
}

ResourceList shared_declarations(Resource *const *resource)
{
    return (*resource)->shares.count ? (*resource)->shares
                                     : (ResourceList){.items = (Resource **)resource, .count = 1};
}

bool shared_is_among_steps(const Resource *container)
{
    FOR_EACH (step, &container->declaration->steps)
        if (shared_resource_of(*step))
            return true;
    return false;
}
