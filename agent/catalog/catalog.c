#include "catalog/catalog.h"

#include "base/buf.h"
#include "base/suggest.h"
#include "catalog/named.h"
#include "lang/regex.h"
#include "lang/text/letter_case.h"

#include <ctype.h>

const RelationshipKind relationship_kinds[] = {
    [RELATION_BEFORE] = {"before", .comes_first = true},
    [RELATION_NOTIFY] = {"notify", .comes_first = true, .refreshes = true},
    [RELATION_REQUIRE] = {"require"},
    [RELATION_SUBSCRIBE] = {"subscribe", .refreshes = true},
};

Str catalog_type_name(Run *run, Str name)
{
    Buf out = {.run = run};

    if (str_starts_with(name, STR("::")))
        name = str_skip(name, 2);
    for (size_t i = 0; i < name.len; i++) {
        bool starts_segment = i == 0 || (i >= 2 && name.ptr[i - 1] == ':' && name.ptr[i - 2] == ':');
        int c = (unsigned char)name.ptr[i];
        buf_add_char(&out, (char)(starts_segment ? toupper(c) : tolower(c)));
    }
    return buf_str(&out);
}

bool catalog_split_reference(Str text, Str *ret_type, Str *ret_title)
{
    Str type, rest;

    if (!str_cut(text, STR("["), &type, &rest) || type.len == 0 || str_contains(type, STR("]")) ||
        rest.len < 2 || !str_ends_with(rest, STR("]")))
        return false;
    *ret_type = type;
    *ret_title = str_slice(rest, 0, rest.len - 1);
    return true;
}

static Str key_of(Run *run, Str type, Str title)
{
    Buf key = {.run = run};

    buf_reserve(&key, type.len + title.len + strlen("[]"));
    buf_add(&key, type);
    buf_add_char(&key, '[');
    buf_add(&key, title);
    buf_add_char(&key, ']');
    return buf_str(&key);
}

/* What identifies the thing that a resource manages: its first namevar, then any others that are set. */
static Str identity_of(Run *run, const Resource *resource)
{
    const TypeSchema *schema = resource->schema;
    Str title = resource->title;
    const ParamSpec *first = schema_namevar(schema);
    Buf identity = {.run = run};

    Value name = first ? value_unwrap(resource_get(resource, first->name)) : UNDEF;
    if (name.kind == VALUE_STRING)
        title = name.string;
    buf_add(&identity, schema->canonical_name ? schema->canonical_name(run, title) : title);

    for (size_t i = 0; i < schema->n_params; i++) {
        const ParamSpec *param = &schema->params[i];
        if (param == first || !(param->flags & (PARAM_NAMEVAR | PARAM_QUALIFIES)))
            continue;
        Value value = value_unwrap(resource_get(resource, param->name));
        if (value.kind == VALUE_STRING)
            buf_printf(&identity, ", %s => %.*s", param->name, STR_ARG(value.string));
        else if (value.kind == VALUE_INTEGER)
            buf_printf(&identity, ", %s => %lld", param->name, (long long)value.integer);
    }
    return buf_str(&identity);
}

StrList catalog_keys(Run *run, const Resource *resource)
{
    StrList keys = {0};

    vec_push(run, &keys, key_of(run, resource->type, resource->title));
    const Array *aliases = value_flatten(run, resource_get(resource, "alias"));
    FOR_EACH (alias, aliases)
        if (alias->kind == VALUE_STRING)
            vec_push(run, &keys, key_of(run, resource->type, alias->string));

    Value name = resource_get(resource, "name");
    if (resource->schema && !resource->schema->names_may_repeat)
        vec_push(run, &keys, key_of(run, resource->type, identity_of(run, resource)));
    else if (resource->kind == RESOURCE_DEFINED && name.kind == VALUE_STRING)
        vec_push(run, &keys, key_of(run, resource->type, name.string));
    return keys;
}

static int refuse_duplicate(Run *run, const Resource *resource, const Resource *other, Str key)
{
    const char *where = other->pos.source ? text_format(run, " at %s", pos_text(run, other->pos)) : "";

    if (str_equal(resource->title, other->title))
        return error_set(run, resource->pos, "duplicate declaration: %s is already declared%s",
                         resource_label(run, resource), where);
    return error_set(run, resource->pos, "duplicate declaration: %s and %s%s are both %.*s",
                     resource_label(run, resource), resource_label(run, other), where, STR_ARG(key));
}

int catalog_add(Run *run, Catalog *catalog, Resource *resource)
{
    StrList keys = catalog_keys(run, resource);

    FOR_EACH (key, &keys) {
        const Resource *other = map_get(&catalog->by_name, *key);
        if (other)
            return refuse_duplicate(run, resource, other, *key);
    }
    FOR_EACH (key, &keys)
        map_set(run, &catalog->by_name, *key, resource);
    if (resource->schema)
        map_set(run, &catalog->schemas, resource->type, resource->schema);
    resource->index = catalog->resources.count;
    vec_push(run, &catalog->resources, resource);
    return 0;
}

void catalog_free_names(Catalog *catalog, const Resource *resource)
{
    FOR_EACH (entry, &catalog->by_name)
        if (entry->value == resource)
            entry->value = NULL;
}

Resource *catalog_find(Run *run, const Catalog *catalog, Str type, Str title)
{
    type = catalog_type_name(run, type);
    if (str_is(type, "Class")) {
        bool is_main = title.len == 0 || str_equal_fold(title, STR("main"));
        title = is_main ? STR("main") : catalog_type_name(run, title);
    }

    Resource *resource = map_get(&catalog->by_name, key_of(run, type, title));
    const TypeSchema *schema = resource ? NULL : map_get(&catalog->schemas, type);
    if (!schema || (!schema->canonical_name && !schema->parse_title))
        return resource;

    /* A title that the type cannot parse names nothing. */
    Resource named = {.title = title, .schema = schema};
    const Error *pending = run->error;
    bool parsed = resource_parse_title(run, &named) == 0;
    run->error = pending;
    return parsed ? map_get(&catalog->by_name, key_of(run, type, identity_of(run, &named))) : NULL;
}

int catalog_resolve(Run *run, const Catalog *catalog, Value reference, SourcePos pos, Resource **ret_resource)
{
    Str type, title;

    if (reference.kind == VALUE_REFERENCE) {
        type = reference.reference->type;
        title = reference.reference->title;
    } else if (reference.kind != VALUE_STRING) {
        return error_set(run, pos, "expected a reference such as File['/etc/motd'], got %s",
                         value_kind_name(reference));
    } else if (!catalog_split_reference(reference.string, &type, &title)) {
        return error_set(run, pos, "'%.*s' is not a reference such as File[/etc/motd]",
                         STR_ARG(reference.string));
    }

    Resource *resource = catalog_find(run, catalog, type, title);
    if (resource) {
        *ret_resource = resource;
        return 0;
    }
    Suggestion nearest = {.typed = title};
    FOR_EACH (other, &catalog->resources)
        if (str_equal_fold((*other)->type, type))
            suggest_consider(&nearest, (*other)->title);
    return error_set(run, pos, "could not find resource '%.*s[%.*s]'%s", STR_ARG(type), STR_ARG(title),
                     suggest_text(run, &nearest));
}

const Attribute *resource_attribute(const Resource *resource, const char *name)
{
    return named_find(&resource->attributes, &resource->attribute_index, str_from(name));
}

Value resource_get(const Resource *resource, const char *name)
{
    const Attribute *attribute = resource_attribute(resource, name);
    return attribute ? attribute->value : UNDEF;
}

void resource_set(Run *run, Resource *resource, Str name, Value value, SourcePos pos)
{
    Attribute attribute = {.name = name, .value = value, .pos = pos};
    Attribute *present = named_find(&resource->attributes, &resource->attribute_index, name);

    if (present) {
        *present = attribute;
        return;
    }
    vec_push(run, &resource->attributes, attribute);
    named_index(run, &resource->attributes, &resource->attribute_index);
}

Str resource_name_attribute(const Resource *resource)
{
    size_t namevars = 0;

    for (size_t i = 0; resource->schema && i < resource->schema->n_params; i++)
        namevars += (resource->schema->params[i].flags & PARAM_NAMEVAR) != 0;
    return str_from(namevars == 1 ? schema_namevar(resource->schema)->name : "name");
}

int resource_parse_title(Run *run, Resource *resource)
{
    Hash parts = {0};

    if (!resource->schema || !resource->schema->parse_title)
        return 0;
    TRY(resource->schema->parse_title(run, resource->schema, resource->title, &parts));
    FOR_EACH (part, &parts)
        if (part->value.kind != VALUE_UNDEF &&
            resource_get(resource, str_c(run, part->key.string)).kind == VALUE_UNDEF)
            resource_set(run, resource, part->key.string, part->value, resource->pos);
    return 0;
}

static bool is_ascii(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isascii((unsigned char)text.ptr[i]))
            return false;
    return true;
}

/* Every title is tried as a tag, so the pattern is kept for those that need its Unicode tables. */
static bool tag_is_valid(Run *run, Str tag)
{
    if (!is_ascii(tag))
        return regex_matches(run, STR("\\A[\\p{L}\\p{Nd}_][\\p{L}\\p{Nd}_:.-]*\\Z"), tag, NULL) > 0;

    size_t length = tag.len - str_ends_with(tag, STR("\n"));
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)tag.ptr[i];
        if (!isalnum(c) && c != '_' && (i == 0 || (c != ':' && c != '.' && c != '-')))
            return false;
    }
    return length > 0;
}

bool tags_add(Run *run, StrList *tags, Str tag)
{
    if (!tag_is_valid(run, tag))
        return false;
    tag = text_downcase(run, tag);
    if (str_list_has(tags, tag))
        return true;
    vec_push(run, tags, tag);
    if (!str_contains(tag, STR("::")))
        return true;

    StrList parts = str_split(run, tag, STR("::"));
    while (parts.items[parts.count - 1].len == 0)
        parts.count--;
    FOR_EACH (part, &parts)
        if (!str_list_has(tags, *part))
            vec_push(run, tags, *part);
    return true;
}

static bool has_any_tag(Run *run, const Resource *resource, const StrList *tags)
{
    FOR_EACH (tag, tags)
        if (str_list_has(&resource->tags, str_lower(run, *tag)))
            return true;
    return false;
}

bool tags_leave_out(Run *run, const TagFilter *filter, const Resource *resource)
{
    return has_any_tag(run, resource, &filter->skipped) ||
           (filter->only.count && !has_any_tag(run, resource, &filter->only));
}

const char *resource_label(Run *run, const Resource *resource)
{
    return key_of(run, resource->type, resource->title).ptr;
}

bool resource_list_has(const ResourceList *list, const Resource *resource)
{
    FOR_EACH (item, list)
        if (*item == resource)
            return true;
    return false;
}

const Resource *resource_class(const Resource *resource)
{
    while (resource && resource->kind != RESOURCE_CLASS)
        resource = resource->containers.count > 0 ? resource->containers.items[0] : NULL;
    return resource;
}
