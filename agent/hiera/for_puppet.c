#include "hiera/for_puppet.h"

#include "base/path.h"
#include "hiera/hierarchy_private.h"
#include "hiera/layers.h"
#include "lang/modules.h"

static Hash *new_level(Run *run, const char *kind, const char *function, const char *path)
{
    Hash *level = NEW(run, Hash);
    hash_set_text(run, level, "name", value_text(path));
    hash_set_text(run, level, kind, value_text(function));
    hash_set_text(run, level, "path", value_text(path));
    /* Not those under `defaults`. */
    hash_set_text(run, level, "options", value_hash(NEW(run, Hash)));
    return level;
}

/* Returns the levels, to which the site's are to be added. */
static Array *begin_version_5(Run *run, Hash *config, const char *folder, PuppetHierarchy *hierarchy)
{
    Array *levels = NEW(run, Array);
    *hierarchy = (PuppetHierarchy){value_hash(config), path_join(run, folder, "request.json")};
    vec_push(run, levels, value_hash(new_level(run, "data_hash", "json_data", hierarchy->request_path)));
    hash_set_text(run, config, "version", value_integer(5));
    hash_set_text(run, config, "hierarchy", value_array(levels));
    return levels;
}

/* A relative datadir starts from the folder of the hiera.yaml, `root`. */
static void add_moved_level(Run *run, const Hash *written, const YamlNode *datadir, const char *root,
                            Array *levels)
{
    const char *folder = datadir && datadir->kind == YAML_KIND_SCALAR ? str_c(run, datadir->text) : "data";
    Hash *level = hash_copy(run, written);
    hash_set_text(run, level, "datadir", value_text(path_join(run, root, folder)));
    vec_push(run, levels, value_hash(level));
}

static int extend_version_5(Run *run, const YamlNode *written, const char *root, const char *folder,
                            PuppetHierarchy *hierarchy)
{
    const YamlNode *entries = yaml_get_set(written, "hierarchy");
    const YamlNode *datadir = yaml_get_set(yaml_get_set(written, "defaults"), "datadir");
    Array *levels = begin_version_5(run, hash_copy(run, written->value.hash), folder, hierarchy);
    if (!entries) {
        Hash *common = NEW(run, Hash);
        hash_set_text(run, common, "name", value_text("Common"));
        hash_set_text(run, common, "path", value_text("common.yaml"));
        add_moved_level(run, common, datadir, root, levels);
        return 0;
    }
    TRY(yaml_expect(run, entries, YAML_KIND_LIST, "a hierarchy"));
    FOR_EACH (entry, &entries->items) {
        TRY(yaml_expect(run, *entry, YAML_KIND_MAP, "a hierarchy level"));
        add_moved_level(run, (*entry)->value.hash, yaml_get_set(*entry, "datadir") ?: datadir, root, levels);
    }
    return 0;
}

/* A level with an absolute path ignores the datadir. The first backend reads it, and JSON is YAML too. */
static int extend_version_3(Run *run, const YamlNode *written, const char *folder, PuppetHierarchy *hierarchy)
{
    StrList backends, patterns;
    Str extension;
    TRY(hierarchy_version_3_lists(run, written, &backends, &patterns));
    Str first = backends.count ? backends.items[0] : STR("");
    if (!str_is(first, "yaml") && !str_is(first, "json") && !str_is(first, "eyaml"))
        return error_set(run, written->pos,
                         "Puppet can be given a request's classes only if the first backend is yaml, json "
                         "or eyaml");
    TRY(hierarchy_version_3_extension(run, written, first, &extension));

    const char *request = path_join(run, folder, "request");
    Hash *config = yaml_is_null(written) ? NEW(run, Hash) : hash_copy(run, written->value.hash);
    Array *levels = NEW(run, Array);
    vec_push(run, levels, value_text(request));
    FOR_EACH (pattern, &patterns)
        vec_push(run, levels, value_string(*pattern));
    hash_set_text(run, config, "hierarchy", value_array(levels));
    *hierarchy =
        (PuppetHierarchy){value_hash(config), text_format(run, "%s%.*s", request, STR_ARG(extension))};
    return 0;
}

int hiera_config_for_puppet(Run *run, const char *path, const char *folder, PuppetHierarchy *ret_hierarchy)
{
    const YamlNode *written;
    int found = yaml_read_file(run, &(YamlFile){.path = path}, &written);
    if (found <= 0)
        return found < 0 ? -1 : error_set(run, NO_POS, "'%s' is gone", path);
    if (!yaml_is_null(written))
        TRY(yaml_expect(run, written, YAML_KIND_MAP, "hiera.yaml"));
    const YamlNode *version = yaml_get_set(written, "version");
    if (!version || version->kind != YAML_KIND_SCALAR || !str_is(version->text, "5"))
        return extend_version_3(run, written, folder, ret_hierarchy);
    const char *root = str_c(run, path_parent(str_from(path_absolute(run, path))));
    return extend_version_5(run, written, root, folder, ret_hierarchy);
}

/* Only a file that needs it is given as eyaml, for which Puppet needs a gem. */
static bool needs_decrypting(Run *run, DataFile *file)
{
    if (file->file.backend != backend_eyaml())
        return false;
    if (data_file_read(run, file) < 0) {
        error_take(run);
        return true;
    }
    return backend_is_encrypted(file->file.root);
}

static Hash *level_of_file(Run *run, DataFile *file)
{
    const char *path = path_absolute(run, file->file.path);
    if (!needs_decrypting(run, file))
        return new_level(run, "data_hash", "yaml_data", path);
    Hash *level = new_level(run, backend_eyaml()->kind, backend_eyaml()->function, path);
    hash_set_text(run, level, "options", value_hash(file->options));
    return level;
}

int hiera_files_for_puppet(Run *run, Hiera *hiera, Variables variables, const char *folder,
                           PuppetHierarchy *ret_hierarchy)
{
    Array *levels = begin_version_5(run, NEW(run, Hash), folder, ret_hierarchy);
    Interpolation interpolation = {.variables = variables};
    FOR_EACH (level, &hiera->site.hierarchy.levels) {
        DataFileList files;
        TRY(data_files_of_level(run, &hiera->files, level, &interpolation, &files));
        FOR_EACH (file, &files) {
            Hash *added = level_of_file(run, *file);
            hash_set_text(run, added, "name",
                          value_string(str_format(run, "%zu: %s", levels->count, (*file)->file.path)));
            vec_push(run, levels, value_hash(added));
        }
    }
    return 0;
}

static int get_or_wildcard(Run *run, void *context, Str name, Value *ret_value)
{
    const Variables *known = context;
    int found = known->get(run, known->context, name, ret_value);
    if (found == 0)
        *ret_value = value_text("*");
    return found < 0 ? -1 : 1;
}

static void learn_file(Run *run, DataFile *file)
{
    if (file->file.backend != backend_eyaml() || data_file_read(run, file) <= 0 || !file->file.root)
        return;
    Str rest = file->file.root->pos.source->text;
    EyamlToken token;
    file->keys.options = file->options;
    for (int found; (found = eyaml_next_token(run, &rest, &token)) != 0;)
        if (found > 0)
            eyaml_decrypt(run, &file->keys, &token, &(Str){0});
}

static void learn_level(Run *run, Hiera *hiera, Level *level, Variables variables)
{
    Interpolation interpolation = {.variables = variables, .facts = hiera->options.facts};
    DataFileList files;
    if (data_files_of_level(run, &hiera->files, level, &interpolation, &files) == 0)
        FOR_EACH (file, &files)
            learn_file(run, *file);
}

static void learn_levels(Run *run, Hiera *hiera, const LevelList *levels, Variables variables)
{
    FOR_EACH (level, levels) {
        if (level->secure_keys)
            learn_level(run, hiera, level, variables);
        if (level->backend != backend_eyaml())
            continue;
        Level *wide = NEW(run, Level);
        *wide = *level;
        wide->kind = level->kind == LEVEL_PATHS ? LEVEL_GLOBS : level->kind;
        learn_level(run, hiera, level, variables);
        learn_level(run, hiera, wide, (Variables){get_or_wildcard, &variables});
    }
}

static void learn_modules(Run *run, Hiera *hiera, Variables variables)
{
    ModuleList modules;
    if (!hiera->options.modules || modules_list(run, hiera->options.modules, &modules) < 0)
        return;
    FOR_EACH (module, &modules) {
        Layer *layer;
        if (layer_of_key(run, hiera, str_format(run, "%s::", (*module)->name), &layer) < 0 || !layer)
            continue;
        learn_levels(run, hiera, &layer->hierarchy.levels, variables);
        learn_levels(run, hiera, &layer->hierarchy.default_levels, variables);
    }
}

void hiera_learn_encrypted(Run *run, Hiera *hiera, Variables variables)
{
    learn_levels(run, hiera, &hiera->site.hierarchy.levels, variables);
    learn_levels(run, hiera, &hiera->environment.hierarchy.levels, variables);
    learn_modules(run, hiera, variables);
    error_take(run);
}

int hiera_refuse_ciphertext(Run *run, Hiera *hiera, Variables variables)
{
    DataFileList files = {0};
    if (layers_list_site_files(run, hiera, variables, &files) < 0)
        error_take(run);
    FOR_EACH (file, &files) {
        if ((*file)->file.secret && data_file_read(run, *file) < 0)
            error_take(run);
        TRY(backend_refuse_ciphertext(run, *file, (*file)->file.root));
    }
    return 0;
}
