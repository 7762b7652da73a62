#include "apply/recipe.h"

#include "base/path.h"
#include "lang/value_json.h"

#include "request/names.h"

static bool has_subscribers(const Catalog *catalog)
{
    FOR_EACH (resource, &catalog->resources) {
        const ResourceType *type = (*resource)->schema ? resource_type(*resource) : NULL;
        /* A type can subscribe by itself. */
        if (resource_attribute(*resource, "notify") || resource_attribute(*resource, "subscribe") ||
            (type && type->refresh && type->relate && !type->stages_writes &&
             !str_is((*resource)->type, "Exec")))
            return true;
    }
    return false;
}

Recipe recipe_of_run(Run *run, const Request *request, const Agenda *agenda)
{
    const Host *host = agenda->host;
    Recipe recipe = {.request = *request,
                     .origin = origin_of(run, host->site->config, &request->site),
                     .starlingx = host->starlingx,
                     .has_subscribers = has_subscribers(host->catalog)};
    recipe.request.site.dialect = host->site->options.dialect;

    FOR_EACH (class, &request->classes) {
        Str name = name_of_class(run, *class);
        map_set(run, &recipe.covers, name, shapes_closure(run, &agenda->shapes, name));
    }
    return recipe;
}

static bool is_covered(const Recipe *recipe, Str class)
{
    FOR_EACH (entry, &recipe->covers)
        if (str_list_has(entry->value, class))
            return true;
    return false;
}

StrList recipe_answerable(Run *run, const Recipe *recipe, const StrList *classes)
{
    /* What the entry manifest brings along is a part of every request. */
    bool all = false;
    FOR_EACH (class, classes)
        all |= !is_covered(recipe, *class);
    StrList answerable = {0};
    FOR_EACH (entry, &recipe->covers) {
        bool covers = all;
        FOR_EACH (class, classes)
            covers |= str_list_has(entry->value, *class);
        if (covers && !str_list_has(classes, entry->key))
            vec_push(run, &answerable, entry->key);
    }
    FOR_EACH (class, classes)
        vec_push(run, &answerable, *class);
    return answerable;
}

/* The recipe is kept as rich JSON, in which a path may be any bytes. */

typedef struct TextField {
    const char *name;
    size_t offset;
    bool is_path; /* A rollback may be started in another directory. */
} TextField;

static const TextField text_fields[] = {
    {"manifest", offsetof(Recipe, request.manifest), true},
    {"code", offsetof(Recipe, request.code)},
    {"config_uuid", offsetof(Recipe, request.config_uuid)},
    {"site", offsetof(Recipe, request.site.site), true},
    {"hieradata", offsetof(Recipe, request.site.hieradata), true},
    {"hiera_config", offsetof(Recipe, request.site.hiera_config), true},
    {"host", offsetof(Recipe, request.site.host)},
    {"personality", offsetof(Recipe, request.site.personality)},
    {"labels", offsetof(Recipe, request.site.labels)},
    {"facts_file", offsetof(Recipe, request.site.facts_file), true},
    {"origin_path", offsetof(Recipe, origin.path)},
    {"origin_host", offsetof(Recipe, origin.host)},
    {"origin_personality", offsetof(Recipe, origin.personality)},
    {"origin_labels", offsetof(Recipe, origin.labels)},
    {"origin_facts_file", offsetof(Recipe, origin.facts_file)},
    {"origin_modules", offsetof(Recipe, origin.modules)},
    {"origin_fact_overrides", offsetof(Recipe, origin.fact_overrides)},
    {"origin_puppet_version", offsetof(Recipe, origin.puppet_version)},
    {"origin_settings", offsetof(Recipe, origin.settings)},
};

static const char **text_field(Recipe *recipe, const TextField *field)
{
    return (const char **)((char *)recipe + field->offset);
}

static const char *anchored(Run *run, const char *path)
{
    return path[0] == '/' ? path : path_absolute(run, path);
}

static Value value_of_list(Run *run, const StrList *list)
{
    Array *array = NEW(run, Array);
    FOR_EACH (item, list)
        vec_push(run, array, value_string(*item));
    return value_array(array);
}

int recipe_to_text(Run *run, const Recipe *recipe, Str *ret_text)
{
    Recipe copy = *recipe;
    const Request *request = &recipe->request;
    Hash *hash = NEW(run, Hash), *covers = NEW(run, Hash);
    for (const TextField *field = text_fields; field < text_fields + COUNT_OF(text_fields); field++) {
        const char *text = *text_field(&copy, field);
        if (text)
            hash_set_text(run, hash, field->name, value_text(field->is_path ? anchored(run, text) : text));
    }
    StrList modules = {0};
    FOR_EACH (folder, &request->site.module_path)
        vec_push(run, &modules, str_from(anchored(run, *folder)));
    FOR_EACH (entry, &recipe->covers)
        hash_set(run, covers, value_string(entry->key), value_of_list(run, entry->value));
    hash_set_text(run, hash, "classes", value_of_list(run, &request->classes));
    hash_set_text(run, hash, "modules", value_of_list(run, &modules));
    hash_set_text(run, hash, "covers", value_hash(covers));
    if (request->site.settings)
        hash_set_text(run, hash, "puppet_settings", value_hash(request->site.settings));
    if (request->site.dialect)
        hash_set_text(run, hash, "puppet_version", value_text(request->site.dialect->name));
    hash_set_text(run, hash, "noop", value_boolean(request->site.noop));
    hash_set_text(run, hash, "origin_is_site", value_boolean(recipe->origin.is_site));
    hash_set_text(run, hash, "starlingx", value_boolean(recipe->starlingx));
    hash_set_text(run, hash, "has_subscribers", value_boolean(recipe->has_subscribers));
    if (request->site.request_data)
        hash_set_text(run, hash, "request_data", value_hash(request->site.request_data));

    json_auto_t *json = NULL;
    TRY(value_to_json(run, value_hash(hash), JSON_STYLE_RICH, &json));
    *ret_text = json_to_str(run, json, JSON_COMPACT);
    return 0;
}

static Value field_of(const Hash *hash, const char *name)
{
    const Value *value = hash_get_text(hash, name);
    return value ? *value : UNDEF;
}

static bool is_text(Value value)
{
    return value.kind == VALUE_STRING || value.kind == VALUE_BINARY;
}

static StrList *list_of_value(Run *run, Value value)
{
    StrList *list = NEW(run, StrList);
    const Array *items = value_flatten(run, value);
    FOR_EACH (item, items)
        if (is_text(*item))
            vec_push(run, list, str_copy(run, item->string));
    return list;
}

/* An older journal has only the one setting, by itself. */
static const Hash *settings_of(Run *run, const Hash *recipe)
{
    Value stored = field_of(recipe, "puppet_settings");
    Hash *settings = stored.kind == VALUE_HASH ? hash_copy(run, stored.hash) : NEW(run, Hash);
    if (value_is_true(field_of(recipe, "strict_variables")))
        hash_set_text(run, settings, "strict_variables", value_boolean(true));
    return settings;
}

int recipe_from_text(Run *run, Str text, Recipe *ret_recipe)
{
    json_auto_t *json = json_loadb(str_c(run, text), text.len, 0, NULL);
    Value value = UNDEF;
    if (json)
        TRY(value_from_rich_json(run, json, NULL, &value));
    if (value.kind != VALUE_HASH)
        return error_set(run, NO_POS, "it does not say how its run was asked for");

    const Hash *hash = value.hash;
    Recipe recipe = {.request.classes = *list_of_value(run, field_of(hash, "classes"))};
    for (const TextField *field = text_fields; field < text_fields + COUNT_OF(text_fields); field++)
        if (is_text(field_of(hash, field->name)))
            *text_field(&recipe, field) = str_c(run, field_of(hash, field->name).string);
    Value format_1_origin = field_of(hash, "owed_hieradata");
    if (is_text(format_1_origin))
        recipe.origin = origin_from_format_1(run, format_1_origin.string);
    const StrList *modules = list_of_value(run, field_of(hash, "modules"));
    FOR_EACH (folder, modules)
        vec_push(run, &recipe.request.site.module_path, folder->ptr);
    Value covers = field_of(hash, "covers"), request_data = field_of(hash, "request_data");
    for (size_t i = 0; covers.kind == VALUE_HASH && i < covers.hash->count; i++)
        if (is_text(covers.hash->items[i].key))
            map_set(run, &recipe.covers, covers.hash->items[i].key.string,
                    list_of_value(run, covers.hash->items[i].value));
    recipe.request.site.request_data = request_data.kind == VALUE_HASH ? request_data.hash : NULL;
    recipe.request.site.settings = settings_of(run, hash);
    Value version = field_of(hash, "puppet_version");
    recipe.request.site.dialect = dialect_default();
    if (is_text(version))
        TRY(dialect_find(run, str_c(run, version.string), &recipe.request.site.dialect));
    recipe.request.site.noop = value_is_true(field_of(hash, "noop"));
    recipe.origin.is_site = value_is_true(field_of(hash, "origin_is_site"));
    recipe.starlingx = value_is_true(field_of(hash, "starlingx"));
    recipe.has_subscribers = value_is_true(field_of(hash, "has_subscribers"));
    *ret_recipe = recipe;
    return 0;
}
