#include "base/log.h"
#include "base/path.h"
#include "hiera/data_function.h"
#include "hiera/hierarchy_private.h"

#include <string.h>

#define MAPPED_PATH_PARTS 3

static const char *const backend_keys[] = {"data_hash", "lookup_key", "data_dig", "hiera3_backend", NULL};
static const char *const location_keys[] = {"path",         "paths", "glob", "globs",
                                            "mapped_paths", "uri",   "uris", NULL};

int hierarchy_check_keys(Run *run, const YamlNode *map, const char *const *known, const char *owner)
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

int hierarchy_read_text(Run *run, const YamlNode *node, const char *subject, Str *ret_text)
{
    TRY(yaml_expect(run, node, YAML_KIND_SCALAR, subject));
    *ret_text = node->text;
    return 0;
}

int hierarchy_read_texts(Run *run, const YamlNode *node, const char *subject, StrList *texts)
{
    bool is_list = node->kind == YAML_KIND_LIST;
    for (size_t i = 0; i < (is_list ? node->items.count : 1); i++) {
        Str text;
        TRY(hierarchy_read_text(run, is_list ? node->items.items[i] : node, subject, &text));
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
    TRY(hierarchy_read_text(run, backend->value, "a backend's name", &function));
    return backend_for_version_5(run, backend->key->pos, backend->key->text, function, &level->backend);
}

static int read_locations(Run *run, const YamlNode *entry, Level *level)
{
    const YamlPair *location;
    TRY(find_one_of(run, entry, location_keys, &location));
    Str key = location ? location->key->text : STR("");
    level->pos = location ? location->value->pos : entry->pos;
    level->kind = str_starts_with(key, STR("glob"))   ? LEVEL_GLOBS
                  : str_starts_with(key, STR("path")) ? LEVEL_PATHS
                  : str_starts_with(key, STR("uri"))  ? LEVEL_URIS
                  : location                          ? LEVEL_MAPPED_PATHS
                                                      : LEVEL_NOWHERE;
    if (!level_has_files(level) && !level->backend->is_function)
        return error_set(run, entry->pos, "level '%s' needs one of path, paths, glob, globs and mapped_paths",
                         level->name);
    if (!location)
        return 0;
    TRY(hierarchy_read_texts(run, location->value, "a path", &level->patterns));
    if (level->kind == LEVEL_MAPPED_PATHS && level->patterns.count != MAPPED_PATH_PARTS)
        return error_set(run, level->pos,
                         "mapped_paths must list a variable, a name for its items, and a path");
    return 0;
}

/* A level's own options take the place of the default ones, and are not merged with them. */
static int read_options(Run *run, const YamlNode *entry, const YamlNode *defaults, Level *level)
{
    level->options = yaml_get_set(entry, "options") ?: yaml_get_set(defaults, "options");
    if (!level->options)
        return 0;
    TRY(yaml_expect(run, level->options, YAML_KIND_MAP, "'options'"));
    const YamlNode *reserved = yaml_get(level->options, "path") ?: yaml_get(level->options, "uri");
    if (reserved)
        return error_set(run, reserved->pos, "'path' and 'uri' belong in the level, and not in its options");
    return 0;
}

static int read_level(Run *run, const YamlNode *entry, const YamlNode *defaults, Level *level)
{
    static const char *const keys[] = {"name",     "datadir",        "options", "data_hash", "lookup_key",
                                       "data_dig", "hiera3_backend", "path",    "paths",     "glob",
                                       "globs",    "mapped_paths",   "uri",     "uris",      NULL};
    TRY(hierarchy_check_keys(run, entry, keys, "a hierarchy level"));
    const YamlNode *datadir = yaml_get(yaml_get(entry, "datadir") ? entry : defaults, "datadir");
    if (datadir)
        TRY(hierarchy_read_text(run, datadir, "'datadir'", &level->datadir));
    TRY(read_backend(run, entry, defaults, level));
    TRY(read_options(run, entry, defaults, level));
    return read_locations(run, entry, level);
}

int hierarchy_read_levels(Run *run, const YamlNode *list, LevelReader *read, const YamlNode *defaults,
                          Level model, LevelList *levels)
{
    Map names = {0};
    TRY(yaml_expect(run, list, YAML_KIND_LIST, "a hierarchy"));
    FOR_EACH (entry, &list->items) {
        Level level = model;
        TRY(yaml_expect(run, *entry, YAML_KIND_MAP, "a hierarchy level"));
        const YamlNode *name = yaml_get(*entry, "name");
        if (!name)
            return error_set(run, (*entry)->pos, "a hierarchy level needs a 'name'");
        TRY(yaml_expect(run, name, YAML_KIND_SCALAR, "'name'"));
        level.name = str_c(run, name->text);
        TRY(read(run, *entry, defaults, &level));
        if (map_has(&names, str_from(level.name)))
            return error_set(run, (*entry)->pos, "there are two levels named '%s'", level.name);
        map_set(run, &names, str_from(level.name), NULL);
        vec_push(run, levels, level);
    }
    return 0;
}

static int read_version_5(Run *run, const YamlNode *config, Level model, Hierarchy *hierarchy)
{
    static const char *const keys[] = {"version",           "defaults",       "hierarchy",
                                       "default_hierarchy", "plan_hierarchy", NULL};
    static const char *const default_keys[] = {"datadir",    "options",  "data_hash",
                                               "lookup_key", "data_dig", NULL};
    const YamlNode *defaults = yaml_get_set(config, "defaults");
    const YamlNode *levels = yaml_get_set(config, "hierarchy");
    const YamlNode *default_levels = yaml_get_set(config, "default_hierarchy");
    TRY(hierarchy_check_keys(run, config, keys, "hiera.yaml"));
    if (defaults)
        TRY(hierarchy_check_keys(run, defaults, default_keys, "'defaults'"));

    if (default_levels && model.module.len == 0)
        return error_set(run, default_levels->pos, "only a module may have a 'default_hierarchy'");
    if (default_levels)
        TRY(hierarchy_read_levels(run, default_levels, read_level, defaults, model,
                                  &hierarchy->default_levels));
    if (levels)
        return hierarchy_read_levels(run, levels, read_level, defaults, model, &hierarchy->levels);

    model.name = "Common";
    if (yaml_get_set(defaults, "datadir"))
        TRY(hierarchy_read_text(run, yaml_get_set(defaults, "datadir"), "'datadir'", &model.datadir));
    TRY(read_backend(run, config, defaults, &model));
    TRY(read_options(run, config, defaults, &model));
    vec_push(run, &model.patterns, STR("common.yaml"));
    vec_push(run, &hierarchy->levels, model);
    return 0;
}

static Level model_level(const char *root, Str module)
{
    return (Level){.root = root, .datadir = STR("data"), .backend = backend_default(), .module = module};
}

/* As `strict` says, an error or a warning. */
static int ignore_version_3(Run *run, SourcePos pos)
{
    if (run->strict == STRICT_ERROR)
        return error_set(run, pos, "only the global hiera.yaml may be of version 3; use 'version: 5'");
    log_warning_at(run, pos, "this hiera.yaml is ignored, as only the global one may be of version 3");
    return 0;
}

int hierarchy_read(Run *run, const char *path, const HierarchyOwner *owner, Hierarchy *ret_hierarchy)
{
    const YamlNode *config;
    int found = yaml_read_file(run, &(YamlFile){.path = path}, &config);
    if (found <= 0)
        return found;
    /* An empty one is of version 3, with all its defaults. */
    if (!yaml_is_null(config))
        TRY(yaml_expect(run, config, YAML_KIND_MAP, "hiera.yaml"));

    const YamlNode *version = yaml_get_set(config, "version");
    SourcePos pos = version ? version->pos : config->pos;
    Str number = STR("3");
    if (version)
        TRY(hierarchy_read_text(run, version, "'version'", &number));
    if (!str_is(number, "3") && !str_is(number, "4") && !str_is(number, "5"))
        return error_set(run, pos, "the version of hiera.yaml must be 3, 4 or 5");
    Hierarchy hierarchy = {.version = number.ptr[0] - '0'};
    if (hierarchy.version == 3 && !owner->is_site)
        return ignore_version_3(run, pos);
    if (hierarchy.version == 4 && owner->is_site)
        return error_set(run, pos, "version 4 is for an environment or a module; use 'version: 5'");

    Level model = model_level(str_c(run, path_parent(str_from(path))), owner->module);
    model.pos = config->pos;
    if (hierarchy.version == 5)
        TRY(read_version_5(run, config, model, &hierarchy));
    else if (hierarchy.version == 4)
        TRY(hierarchy_read_version_4(run, config, model, &hierarchy));
    else if (!yaml_is_null(config) || owner->codedir)
        TRY(hierarchy_read_version_3(run, config, model, owner->codedir, &hierarchy));
    *ret_hierarchy = hierarchy;
    return 1;
}

static Hierarchy of_one_level(Run *run, Level level)
{
    Hierarchy hierarchy = {.version = 5};
    vec_push(run, &hierarchy.levels, level);
    return hierarchy;
}

Hierarchy hierarchy_default(Run *run, const char *root, Str module)
{
    Level level = model_level(root, module);
    level.name = "Common";
    vec_push(run, &level.patterns, STR("common.yaml"));
    return of_one_level(run, level);
}

Hierarchy hierarchy_of_function(Run *run, Str function, Str module, SourcePos pos)
{
    Level level = model_level(".", module);
    level.name = "data_provider";
    level.pos = pos;
    level.kind = LEVEL_NOWHERE;
    level.backend = data_function_backend(run, STR(DATA_FUNCTION_OLD_KIND), function);
    return of_one_level(run, level);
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

void hierarchy_use_keys(Run *run, const char *folder, Hierarchy *standard)
{
    Hash *keys = NEW(run, Hash);
    hash_set_text(run, keys, "pkcs7_private_key",
                  value_text(path_join(run, folder, "private_key.pkcs7.pem")));
    hash_set_text(run, keys, "pkcs7_public_key", value_text(path_join(run, folder, "public_key.pkcs7.pem")));
    FOR_EACH (level, &standard->levels)
        level->secure_keys = keys;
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
