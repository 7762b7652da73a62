#include "hiera/layers.h"

#include "base/io.h"
#include "base/path.h"
#include "lang/modules.h"
#include "sys/inputs.h"

#include <errno.h>
#include <unistd.h>

static int open_site(Run *run, const HieraOptions *options, Hierarchy *hierarchy)
{
    if (options->config_path) {
        int found = hierarchy_read(run, options->config_path, false, hierarchy);
        return found != 0 ? found : error_errno(run, ENOENT, "cannot read '%s'", options->config_path);
    }
    if (!options->directory)
        return 0;
    if (!io_is_directory(options->directory))
        return error_errno(run, access(options->directory, F_OK) < 0 ? errno : ENOTDIR,
                           "cannot open the hieradata folder '%s'", options->directory);
    const char *config = path_join(run, options->directory, HIERA_CONFIG_NAME);
    int found = hierarchy_read(run, config, false, hierarchy);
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
    if (options->shipped_directory && !inputs_exists(run, path_join(run, options->directory, "global.yaml")))
        hierarchy_add_shipped(run, options->shipped_directory, options->personality, hierarchy);
    return 0;
}

int hiera_open(Run *run, const HieraOptions *options, Hiera **ret_hiera)
{
    Hiera *hiera = NEW(run, Hiera);
    hiera->options = *options;
    hiera->site.name = "site";
    hiera->environment.name = "environment";
    TRY(open_site(run, options, &hiera->site.hierarchy));
    if (options->environment_config)
        TRY(hierarchy_read(run, options->environment_config, false, &hiera->environment.hierarchy));
    *ret_hiera = hiera;
    return 0;
}

static int open_module(Run *run, Hiera *hiera, Str name)
{
    const Module *module = modules_find(run, hiera->options.modules, name);
    const char *config = module ? module_file(run, module, HIERA_CONFIG_NAME) : NULL;
    Layer *layer = NULL;
    name = str_copy(run, name);
    if (config) {
        layer = NEW(run, Layer);
        layer->name = text_format(run, "module %s", module->name);
        layer->module = name;
        TRY(hierarchy_read(run, config, true, &layer->hierarchy));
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

static int list_site_files(Run *run, Hiera *hiera, Variables variables, DataFileList *all)
{
    Interpolation interpolation = {.variables = variables, .facts = hiera->options.facts};
    Layer *layers[] = {&hiera->site, &hiera->environment};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        FOR_EACH (level, &layers[i]->hierarchy.levels) {
            DataFileList list;
            TRY(data_files_of_level(run, &hiera->files, level, &interpolation, &list));
            FOR_EACH (file, &list)
                vec_push(run, all, *file);
        }
    }
    return 0;
}

int hiera_load_secrets(Run *run, Hiera *hiera, Variables variables)
{
    DataFileList all = {0};
    TRY(list_site_files(run, hiera, variables, &all));
    FOR_EACH (file, &all)
        if ((*file)->file.secret)
            TRY(data_file_read(run, *file));
    return 0;
}

int hiera_files(Run *run, Hiera *hiera, Variables variables, HieraFileList *ret_files)
{
    DataFileList all = {0};
    HieraFileList files = {0};
    TRY(list_site_files(run, hiera, variables, &all));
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
