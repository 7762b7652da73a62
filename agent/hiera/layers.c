#include "hiera/layers.h"

#include "base/io.h"
#include "base/path.h"
#include "base/utf8.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/trust.h"

#include <errno.h>
#include <unistd.h>

static int open_site(Run *run, const HieraOptions *options, Hierarchy *hierarchy)
{
    HierarchyOwner owner = {.is_site = true, .codedir = options->config_path ? options->codedir : NULL};
    if (options->config_path) {
        int found = hierarchy_read(run, options->config_path, &owner, hierarchy);
        return found != 0 ? found : error_errno(run, ENOENT, "cannot read '%s'", options->config_path);
    }
    if (!options->directory) {
        if (options->confdir && io_exists(path_join(run, options->confdir, "data/common.yaml")))
            *hierarchy = hierarchy_default(run, options->confdir, STR(""));
        return 0;
    }
    if (!io_is_directory(options->directory))
        return error_errno(run, access(options->directory, F_OK) < 0 ? errno : ENOTDIR,
                           "cannot open the hieradata folder '%s'", options->directory);
    const char *config = path_join(run, options->directory, HIERA_CONFIG_NAME);
    int found = hierarchy_read(run, config, &owner, hierarchy);
    if (found == 0)
        TRY(data_refuse_dangling(run, config));
    if (found > 0 && hierarchy->levels.count == 0)
        return error_set(run, NO_POS,
                         "the " HIERA_CONFIG_NAME
                         " in '%s' has no levels; remove it to use the standard ones",
                         options->directory);
    if (found != 0)
        return found;
    TRY(hierarchy_standard(run, options->directory, options->host, options->personality, hierarchy));
    if (options->keys_directory)
        hierarchy_use_keys(run, options->keys_directory, hierarchy);
    if (options->shipped_directory && !inputs_exists(run, path_join(run, options->directory, "global.yaml")))
        hierarchy_add_shipped(run, options->shipped_directory, options->personality, hierarchy);
    return 0;
}

/* Before version 5, a setting said where an environment or a module has its data. */
static int follow_provider(Run *run, Str provider, SourcePos pos, const char *root, Str module,
                           Hierarchy *hierarchy)
{
    Str function = str_concat(run, module.len ? module : STR("environment"), STR("::data"));
    if (str_is(provider, "none"))
        *hierarchy = (Hierarchy){0};
    else if (str_is(provider, "function"))
        *hierarchy = hierarchy_of_function(run, function, module, pos);
    else if (!str_is(provider, "hiera"))
        return error_set(run, pos, "the %sdata_provider must be hiera, function or none, not '%.*s'",
                         module.len ? "" : "environment_", STR_ARG(provider));
    else if (hierarchy->version == 0)
        *hierarchy = hierarchy_default(run, root, module);
    return 0;
}

static int open_environment(Run *run, const HieraOptions *options, Hierarchy *hierarchy)
{
    const char *config = options->environment_config;
    TRY(io_exists(config) ? hierarchy_read(run, config, &(HierarchyOwner){0}, hierarchy)
                          : data_refuse_dangling(run, config));
    if (hierarchy->version == 5 || !options->environment_provider)
        return 0;
    return follow_provider(run, str_from(options->environment_provider), NO_POS,
                           str_c(run, path_parent(str_from(config))), STR(""), hierarchy);
}

int hiera_open(Run *run, const HieraOptions *options, Hiera **ret_hiera)
{
    Hiera *hiera = NEW(run, Hiera);
    hiera->options = *options;
    hiera->files.path_values = options->path_values;
    hiera->files.names_host = options->names_host ?: NEW(run, bool);
    hiera->site.name = "site";
    hiera->environment.name = "environment";
    TRY(open_site(run, options, &hiera->site.hierarchy));
    if (options->environment_config)
        TRY(open_environment(run, options, &hiera->environment.hierarchy));
    *ret_hiera = hiera;
    return 0;
}

void hiera_use_functions(Hiera *hiera, HieraFunctions functions)
{
    hiera->options.functions = functions;
    FOR_EACH (file, &hiera->contexts)
        (*file)->function = (DataFunctionState){0};
    hiera->file_data = (Hash){0};
    hiera->site.options = hiera->environment.options = NULL;
    FOR_EACH (module, &hiera->modules) {
        Layer *layer = module->value;
        if (layer)
            layer->options = layer->default_options = NULL;
    }
}

bool layers_hide_from_version_3(const Hiera *hiera)
{
    /* A hieradata folder stands for the environment too. */
    bool has_folder = !hiera->options.config_path && hiera->options.directory;
    return !has_folder && hiera->environment.hierarchy.version < 5;
}

/* A metadata.json that does not mention the key is not judged. */
static int follow_metadata(Run *run, const Module *module, Hierarchy *hierarchy)
{
    Source *source = NEW(run, Source);
    source->path = module_file(run, module, "metadata.json");
    if (source->path)
        TRY(trust_read_file(run, source->path, YAML_SIZE_MAX, &source->text));
    if (!str_contains(source->text, STR("\"data_provider\"")))
        return 0;

    const YamlNode *metadata;
    source->text = utf8_skip_bom(source->text);
    TRY(yaml_read_json(run, source, &metadata));
    const YamlNode *provider = yaml_get_set(metadata, "data_provider");
    if (!provider)
        return 0;
    TRY(yaml_expect(run, provider, YAML_KIND_SCALAR, "'data_provider'"));
    return follow_provider(run, provider->text, provider->pos, module->path, str_from(module->name),
                           hierarchy);
}

static int open_module(Run *run, Hiera *hiera, Str name)
{
    const Module *module = modules_find(run, hiera->options.modules, name);
    const char *config = module ? module_file(run, module, HIERA_CONFIG_NAME) : NULL;
    Hierarchy hierarchy = {0};
    name = str_copy(run, name);
    if (config)
        TRY(hierarchy_read(run, config, &(HierarchyOwner){.module = name}, &hierarchy));
    else if (module)
        TRY(data_refuse_dangling(run, path_join(run, module->path, HIERA_CONFIG_NAME)));
    if (module && hierarchy.version < 5)
        TRY(follow_metadata(run, module, &hierarchy));

    Layer *layer = NULL;
    if (hierarchy.version != 0) {
        layer = NEW(run, Layer);
        *layer = (Layer){.name = text_format(run, "module %s", module->name), .hierarchy = hierarchy};
    }
    map_set(run, &hiera->modules, name, layer);
    return 0;
}

int layer_of_key(Run *run, Hiera *hiera, Str key, Layer **ret_layer)
{
    Str name;
    bool qualified = str_cut(key, STR("::"), &name, &key) && name.len > 0;
    if (qualified && hiera->options.modules && !map_has(&hiera->modules, name))
        TRY(open_module(run, hiera, name));
    *ret_layer = qualified ? map_get(&hiera->modules, name) : NULL;
    return 0;
}

int layers_list_site_files(Run *run, Hiera *hiera, Variables variables, DataFileList *all)
{
    Interpolation interpolation = {.variables = variables, .facts = hiera->options.facts};
    Layer *layers[] = {&hiera->site, &hiera->environment};
    Map named = {0};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        FOR_EACH (level, &layers[i]->hierarchy.levels) {
            DataFileList list;
            bool is_glob = level->kind == LEVEL_GLOBS || level->kind == LEVEL_MAPPED_PATHS;
            TRY(data_files_of_level(run, &hiera->files, level, &interpolation, &list));
            FOR_EACH (file, &list) {
                Str path = str_from((*file)->file.path);
                if (!map_has(&named, path))
                    (*file)->file.glob = is_glob ? level : NULL;
                map_set(run, &named, path, *file);
                vec_push(run, all, *file);
            }
        }
    }
    return 0;
}

int hiera_load_secrets(Run *run, Hiera *hiera, Variables variables)
{
    DataFileList all = {0};
    TRY(layers_list_site_files(run, hiera, variables, &all));
    FOR_EACH (file, &all)
        if ((*file)->file.secret)
            TRY(data_file_read(run, *file));
    return 0;
}

int hiera_files(Run *run, Hiera *hiera, Variables variables, HieraFileList *ret_files)
{
    DataFileList all = {0};
    HieraFileList files = {0};
    TRY(layers_list_site_files(run, hiera, variables, &all));
    FOR_EACH (file, &all) {
        int found = data_file_read(run, *file);
        if (found < 0)
            error_take(run);
        if (found != 0)
            vec_push(run, &files, &(*file)->file);
    }
    *ret_files = files;
    return 0;
}

int hiera_paths(Run *run, Hiera *hiera, Variables variables, TextList *ret_paths)
{
    DataFileList all = {0};
    TRY(layers_list_site_files(run, hiera, variables, &all));
    *ret_paths = (TextList){0};
    FOR_EACH (file, &all)
        vec_push(run, ret_paths, (*file)->file.path);
    return 0;
}

HieraFileList hiera_files_read(Run *run, const Hiera *hiera)
{
    HieraFileList files = {0};
    DataFileList listed = data_files_of_site(run, &hiera->files);
    FOR_EACH (file, &listed)
        if ((*file)->state == DATA_FILE_READ)
            vec_push(run, &files, &(*file)->file);
    return files;
}

static TextList list_folders(Run *run, const Map *map)
{
    TextList folders = {0};
    FOR_EACH (folder, map)
        vec_push(run, &folders, folder->value);
    return folders;
}

TextList hiera_data_folders(Run *run, const Hiera *hiera)
{
    return list_folders(run, &hiera->files.folders);
}

TextList hiera_level_folders(Run *run, const Hiera *hiera)
{
    return list_folders(run, &hiera->files.level_folders);
}

bool hiera_was_asked(const Hiera *hiera)
{
    return hiera->was_asked;
}

const Map *hiera_asked_keys(const Hiera *hiera)
{
    return &hiera->asked_keys;
}
