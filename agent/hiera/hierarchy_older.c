/* Versions 3 and 4 of hiera.yaml. StarlingX used the first up to 2022. */
#include "hiera/hierarchy_private.h"

int hierarchy_version_3_lists(Run *run, const YamlNode *config, StrList *ret_backends, StrList *ret_patterns)
{
    const YamlNode *named = yaml_get_set(config, "backends"), *levels = yaml_get_set(config, "hierarchy");
    StrList backends = {0}, patterns = {0};
    if (named)
        TRY(hierarchy_read_texts(run, named, "a backend", &backends));
    else
        vec_push(run, &backends, str_from(backend_default()->older_name));
    if (!levels)
        patterns = str_split(run, STR("nodes/%{::trusted.certname} common"), STR(" "));
    else if (hierarchy_read_texts(run, levels, "a level", &patterns) < 0)
        return error_wrap(run, NO_POS, "hiera.yaml lacks 'version: 5', so it is read as version 3");
    *ret_backends = backends;
    *ret_patterns = patterns;
    return 0;
}

int hierarchy_version_3_extension(Run *run, const YamlNode *config, Str backend, Str *ret_extension)
{
    const YamlNode *given = yaml_get_set(yaml_get_set(config, str_c(run, backend)), "extension");
    Str extension = backend;
    if (given)
        TRY(hierarchy_read_text(run, given, "'extension'", &extension));
    *ret_extension = str_concat(run, STR("."), extension);
    return 0;
}

static int add_version_3_backend(Run *run, const YamlNode *config, Str backend, const char *codedir,
                                 Level level, LevelList *levels)
{
    level.name = str_c(run, backend);
    const YamlNode *named = yaml_get_set(config, "backends");
    TRY(backend_for_older_version(run, named ? named->pos : config->pos, backend, &level.backend));
    level.options = yaml_get_set(config, level.name);
    if (level.options)
        TRY(yaml_expect(run, level.options, YAML_KIND_MAP, "a backend's settings"));

    const YamlNode *datadir = yaml_get_set(level.options, "datadir");
    if (datadir)
        TRY(hierarchy_read_text(run, datadir, "'datadir'", &level.datadir));
    else if (codedir)
        level.datadir = str_format(run, "%s/environments/%%{::environment}/hieradata", codedir);
    else
        return error_set(run, config->pos,
                         "hiera.yaml needs 'version: 5', or a ':datadir:' for its %s backend", level.name);

    TRY(hierarchy_version_3_extension(run, config, backend, &level.extension));
    vec_push(run, levels, level);
    return 0;
}

/* The options are judged when they are used. With `deep` it is the lower level that wins. */
static int read_merge_behavior(Run *run, const YamlNode *config, Value *ret_merge)
{
    const YamlNode *behavior = yaml_get_set(config, "merge_behavior");
    const YamlNode *options = yaml_get_set(config, "deep_merge_options");
    Str name;
    if (!behavior)
        return 0;
    TRY(hierarchy_read_text(run, behavior, "':merge_behavior:'", &name));
    name = str_skip(name, str_starts_with(name, STR(":")));
    if (str_is(name, "native"))
        return 0;
    if (!str_is(name, "deep") && !str_is(name, "deeper"))
        return error_set(run, behavior->pos, "':merge_behavior:' must be native, deep or deeper");
    if (options)
        TRY(yaml_expect(run, options, YAML_KIND_MAP, "':deep_merge_options:'"));

    Hash *merge = options ? hash_copy(run, options->value.hash) : NEW(run, Hash);
    hash_set_text(run, merge, "strategy",
                  value_text(str_is(name, "deep") ? "reverse_deep" : "unconstrained_deep"));
    *ret_merge = value_hash(merge);
    return 0;
}

int hierarchy_read_version_3(Run *run, const YamlNode *config, Level model, const char *codedir,
                             Hierarchy *hierarchy)
{
    StrList backends;
    TRY(read_merge_behavior(run, config, &hierarchy->hash_merge));
    TRY(hierarchy_version_3_lists(run, config, &backends, &model.patterns));
    model.root = ".";
    FOR_EACH (backend, &backends)
        TRY(add_version_3_backend(run, config, *backend, codedir, model, &hierarchy->levels));
    return 0;
}

static int read_version_4_level(Run *run, const YamlNode *entry, UNUSED const YamlNode *defaults,
                                Level *level)
{
    static const char *const keys[] = {"name", "backend", "datadir", "path", "paths", NULL};
    const YamlNode *backend = yaml_get_set(entry, "backend"), *datadir = yaml_get_set(entry, "datadir");
    const YamlNode *paths = yaml_get_set(entry, "paths") ?: yaml_get_set(entry, "path");
    Str name;
    TRY(hierarchy_check_keys(run, entry, keys, "a hierarchy level"));
    if (!backend)
        return error_set(run, entry->pos, "level '%s' needs a 'backend'", level->name);
    TRY(hierarchy_read_text(run, backend, "'backend'", &name));
    TRY(backend_for_older_version(run, backend->pos, name, &level->backend));
    if (level->backend->takes_options)
        return error_set(run, backend->pos, "the backend '%.*s' needs 'version: 5'", STR_ARG(name));
    if (datadir)
        TRY(hierarchy_read_text(run, datadir, "'datadir'", &level->datadir));
    level->pos = entry->pos;
    level->extension = str_concat(run, STR("."), name);
    return hierarchy_read_texts(run, paths ?: yaml_get(entry, "name"), "a path", &level->patterns);
}

int hierarchy_read_version_4(Run *run, const YamlNode *config, Level model, Hierarchy *hierarchy)
{
    static const char *const keys[] = {"version", "datadir", "hierarchy", NULL};
    const YamlNode *datadir = yaml_get_set(config, "datadir"), *levels = yaml_get_set(config, "hierarchy");
    TRY(hierarchy_check_keys(run, config, keys, "hiera.yaml"));
    if (datadir)
        TRY(hierarchy_read_text(run, datadir, "'datadir'", &model.datadir));
    if (levels)
        return hierarchy_read_levels(run, levels, read_version_4_level, NULL, model, &hierarchy->levels);
    model.name = "common";
    vec_push(run, &model.patterns, STR("common.yaml"));
    vec_push(run, &hierarchy->levels, model);
    return 0;
}
