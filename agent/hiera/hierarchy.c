#include "hiera/hierarchy.h"

#include "base/path.h"

#include <string.h>

#define MAPPED_PATH_PARTS 3

static const char *const backend_keys[] = {"data_hash", "lookup_key", "data_dig", "hiera3_backend", NULL};
static const char *const location_keys[] = {"path",         "paths", "glob", "globs",
                                            "mapped_paths", "uri",   "uris", NULL};

static int check_keys(Run *run, const YamlNode *map, const char *const *known, const char *owner)
{
    TRY(yaml_expect(run, map, YAML_KIND_MAP, owner));
    FOR_EACH (pair, &map->pairs)
        TRY(yaml_check_key(run, pair->key, known, owner));
    return 0;
}

/* The one pair of `map` whose key is among `keys`; NULL if there is none. */
static int find_one_of(Run *run, const YamlNode *map, const char *const *keys, const YamlPair **ret_pair)
{
    const YamlPair *found = NULL;
    for (; *keys; keys++) {
        const YamlPair *pair = yaml_find(map, value_text(*keys));
        if (pair && found)
            return error_set(run, pair->key->pos, "'%s' cannot be used together with '%.*s'", *keys,
                             STR_ARG(found->key->text));
        found = pair ? pair : found;
    }
    *ret_pair = found;
    return 0;
}

static int read_text(Run *run, const YamlNode *node, const char *subject, Str *ret_text)
{
    TRY(yaml_expect(run, node, YAML_KIND_SCALAR, subject));
    *ret_text = node->text;
    return 0;
}

/* A list of strings, or one string. */
static int read_texts(Run *run, const YamlNode *node, const char *subject, StrList *texts)
{
    bool is_list = node->kind == YAML_KIND_LIST;
    for (size_t i = 0; i < (is_list ? node->items.count : 1); i++) {
        Str text;
        TRY(read_text(run, is_list ? node->items.items[i] : node, subject, &text));
        vec_push(run, texts, text);
    }
    return 0;
}

static int read_backend(Run *run, const YamlNode *entry, const YamlNode *defaults, Level *level)
{
    const YamlPair *backend;
    TRY(find_one_of(run, entry, backend_keys, &backend));
    if (!backend && !defaults)
        return 0;
    if (!backend)
        TRY(find_one_of(run, defaults, backend_keys, &backend));
    if (!backend)
        return error_set(run, entry->pos, "level '%s' needs a 'data_hash', here or under 'defaults'",
                         level->name);

    Str function;
    TRY(read_text(run, backend->value, "a backend's name", &function));
    return backend_for_version_5(run, backend->key->pos, backend->key->text, function, &level->backend);
}

static int read_locations(Run *run, const YamlNode *entry, Level *level)
{
    const YamlPair *location;
    TRY(find_one_of(run, entry, location_keys, &location));
    if (!location || str_starts_with(location->key->text, STR("uri")))
        return error_set(run, entry->pos, "level '%s' needs one of path, paths, glob, globs and mapped_paths",
                         level->name);

    Str key = location->key->text;
    level->pos = location->value->pos;
    level->kind = str_starts_with(key, STR("glob")) ? LEVEL_GLOBS
                  : str_is(key, "mapped_paths")     ? LEVEL_MAPPED_PATHS
                                                    : LEVEL_PATHS;
    TRY(read_texts(run, location->value, "a path", &level->patterns));
    if (level->kind == LEVEL_MAPPED_PATHS && level->patterns.count != MAPPED_PATH_PARTS)
        return error_set(run, level->pos,
                         "mapped_paths must list a variable, a name for its items, and a path");
    return 0;
}

static int read_level(Run *run, const YamlNode *entry, const YamlNode *defaults, Level *level)
{
    static const char *const keys[] = {"name",     "datadir",        "options", "data_hash", "lookup_key",
                                       "data_dig", "hiera3_backend", "path",    "paths",     "glob",
                                       "globs",    "mapped_paths",   "uri",     "uris",      NULL};
    TRY(check_keys(run, entry, keys, "a hierarchy level"));
    const YamlNode *name = yaml_get(entry, "name");
    if (!name)
        return error_set(run, entry->pos, "a hierarchy level needs a 'name'");
    TRY(yaml_expect(run, name, YAML_KIND_SCALAR, "'name'"));
    level->name = str_c(run, name->text);

    const YamlNode *datadir = yaml_get(yaml_get(entry, "datadir") ? entry : defaults, "datadir");
    if (datadir)
        TRY(read_text(run, datadir, "'datadir'", &level->datadir));
    TRY(read_backend(run, entry, defaults, level));
    return read_locations(run, entry, level);
}

static int read_levels(Run *run, const YamlNode *list, const YamlNode *defaults, Level model,
                       LevelList *levels)
{
    Map names = {0};
    TRY(yaml_expect(run, list, YAML_KIND_LIST, "a hierarchy"));
    FOR_EACH (entry, &list->items) {
        Level level = model;
        TRY(read_level(run, *entry, defaults, &level));
        if (map_has(&names, str_from(level.name)))
            return error_set(run, (*entry)->pos, "there are two levels named '%s'", level.name);
        map_set(run, &names, str_from(level.name), NULL);
        vec_push(run, levels, level);
    }
    return 0;
}

static int read_version_5(Run *run, const YamlNode *config, Level model, bool in_module, Hierarchy *hierarchy)
{
    static const char *const keys[] = {"version",           "defaults",       "hierarchy",
                                       "default_hierarchy", "plan_hierarchy", NULL};
    static const char *const default_keys[] = {"datadir",    "options",  "data_hash",
                                               "lookup_key", "data_dig", NULL};
    const YamlNode *defaults = yaml_get_set(config, "defaults");
    const YamlNode *levels = yaml_get_set(config, "hierarchy");
    const YamlNode *default_levels = yaml_get_set(config, "default_hierarchy");
    TRY(check_keys(run, config, keys, "hiera.yaml"));
    if (defaults)
        TRY(check_keys(run, defaults, default_keys, "'defaults'"));

    model.datadir = STR("data");
    if (default_levels && !in_module)
        return error_set(run, default_levels->pos, "only a module may have a 'default_hierarchy'");
    if (default_levels)
        TRY(read_levels(run, default_levels, defaults, model, &hierarchy->default_levels));
    if (levels)
        return read_levels(run, levels, defaults, model, &hierarchy->levels);

    model.name = "Common";
    if (yaml_get_set(defaults, "datadir"))
        TRY(read_text(run, yaml_get_set(defaults, "datadir"), "'datadir'", &model.datadir));
    TRY(read_backend(run, config, defaults, &model));
    vec_push(run, &model.patterns, STR("common.yaml"));
    vec_push(run, &hierarchy->levels, model);
    return 0;
}

static int add_version_3_backend(Run *run, const YamlNode *config, Str backend, const StrList *names,
                                 Level level, LevelList *levels)
{
    level.name = str_c(run, backend);
    const YamlNode *named = yaml_get_set(config, "backends");
    TRY(backend_for_version_3(run, named ? named->pos : config->pos, backend, &level.backend));
    const YamlNode *datadir = yaml_get_set(yaml_get_set(config, level.name), "datadir");
    if (!datadir)
        return error_set(run, config->pos,
                         "hiera.yaml needs 'version: 5', or a ':datadir:' for its %s backend", level.name);
    TRY(read_text(run, datadir, "'datadir'", &level.datadir));
    Str extension = str_concat(run, STR("."), backend);
    FOR_EACH (name, names)
        vec_push(run, &level.patterns,
                 str_ends_with(*name, extension) ? *name : str_concat(run, *name, extension));
    vec_push(run, levels, level);
    return 0;
}

/* StarlingX used this form up to 2022. */
static int read_version_3(Run *run, const YamlNode *config, Level model, Hierarchy *hierarchy)
{
    const YamlNode *behaviour = yaml_get_set(config, "merge_behavior");
    if (behaviour && !value_identical(behaviour->value, value_text("native")))
        return error_unsupported(run, behaviour->pos,
                                 "':merge_behavior:' is not supported; use lookup_options");

    StrList backends = {0}, names = {0};
    if (yaml_get_set(config, "backends"))
        TRY(read_texts(run, yaml_get_set(config, "backends"), "a backend", &backends));
    else
        vec_push(run, &backends, str_from(backend_default()->version_3_name));
    if (!yaml_get_set(config, "hierarchy"))
        names = str_split(run, STR("nodes/%{::trusted.certname} common"), STR(" "));
    else if (read_texts(run, yaml_get_set(config, "hierarchy"), "a level", &names) < 0)
        return error_wrap(run, NO_POS, "hiera.yaml lacks 'version: 5', so it is read as version 3");

    model.root = ".";
    FOR_EACH (backend, &backends)
        TRY(add_version_3_backend(run, config, *backend, &names, model, &hierarchy->levels));
    return 0;
}

int hierarchy_read(Run *run, const char *path, bool in_module, Hierarchy *ret_hierarchy)
{
    const YamlNode *config;
    int found = yaml_read_file(run, &(YamlFile){.path = path}, &config);
    if (found <= 0)
        return found;

    Hierarchy hierarchy = {0};
    Level model = {.root = str_c(run, path_parent(str_from(path))),
                   .pos = config->pos,
                   .backend = backend_default(),
                   .in_module = in_module};
    const YamlNode *version = yaml_get_set(config, "version");
    if (yaml_is_null(config)) {
        *ret_hierarchy = hierarchy;
        return 1;
    }
    TRY(yaml_expect(run, config, YAML_KIND_MAP, "hiera.yaml"));
    if (version)
        TRY(yaml_expect(run, version, YAML_KIND_SCALAR, "'version'"));
    if (version && str_is(version->text, "5"))
        TRY(read_version_5(run, config, model, in_module, &hierarchy));
    else if (!in_module && (!version || str_is(version->text, "3")))
        TRY(read_version_3(run, config, model, &hierarchy));
    else
        return error_unsupported(run, version ? version->pos : config->pos,
                                 "this version of hiera.yaml is not supported; use 'version: 5'");
    *ret_hierarchy = hierarchy;
    return 1;
}

int hierarchy_standard(Run *run, const char *directory, const char *host, const char *personality,
                       Hierarchy *ret_hierarchy)
{
    const char *names[] = {"runtime",       host,     "secure_system", "system",
                           "secure_static", "static", personality,     "global"};
    Level level = {.name = "standard", .backend = backend_default(), .literal = true, .root = directory};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!names[i] || !*names[i])
            continue;
        if (strchr(names[i], '/'))
            return error_set(run, NO_POS, "'%s' cannot name a hieradata level: it holds a slash", names[i]);
        Str file = str_format(run, "%s.yaml", names[i]);
        if (!str_list_has(&level.patterns, file))
            vec_push(run, &level.patterns, file);
    }
    *ret_hierarchy = (Hierarchy){0};
    vec_push(run, &ret_hierarchy->levels, level);
    return 0;
}

void hierarchy_add_shipped(Run *run, const char *directory, const char *personality, Hierarchy *hierarchy)
{
    Level level = {.name = "shipped",
                   .is_shipped = true,
                   .backend = backend_default(),
                   .literal = true,
                   .root = directory};
    if (personality && *personality)
        vec_push(run, &level.patterns, str_format(run, "%s.yaml", personality));
    vec_push(run, &level.patterns, STR("global.yaml"));
    vec_push(run, &hierarchy->levels, level);
}
