#include "hiera/data_files.h"

#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "hiera/doubts.h"
#include "hiera/glob.h"
#include "hiera/host_paths.h"
#include "lang/format.h"
#include "sys/inputs.h"

#include <string.h>
#include <sys/stat.h>

bool hiera_is_secret_file(const char *path)
{
    return str_starts_with(path_name(str_from(path)), STR("secure_"));
}

/* Such as a login shell, which stands beside a password in the same hash. */
static bool is_public_program(Run *run, Str text)
{
    struct stat status;
    return str_starts_with(text, STR("/")) && strlen(str_c(run, text)) == text.len &&
           stat(str_c(run, text), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXOTH) &&
           str_ends_with(path_parent(text), STR("bin"));
}

void data_add_secrets(Run *run, Value value)
{
    if (value.kind == VALUE_STRING && value.string.len >= SECRET_DATA_SIZE_MIN &&
        !is_public_program(run, value.string))
        secrets_add(run, value.string);
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            data_add_secrets(run, *item);
    if (value.kind == VALUE_HASH)
        FOR_EACH (entry, value.hash)
            data_add_secrets(run, entry->value);
}

int data_refuse_dangling(Run *run, const char *path)
{
    const char *there = path;
    while (!io_is_named(there) && strcmp(there, ".") != 0 && strcmp(there, "/") != 0)
        there = str_c(run, path_parent(str_from(there)));
    if (io_exists(there))
        return 0;
    return error_set(run, NO_POS,
                     "cannot read the data in '%s': the link '%s' leads nowhere; mend it, or remove it", path,
                     there);
}

static int load(Run *run, DataFile *data)
{
    HieraFile *file = &data->file;
    const YamlNode *root = NULL;
    int found = file->backend->load(run, data, &root);
    if (found == 0)
        return data_refuse_dangling(run, file->path);
    if (found < 0 || !root || yaml_is_null(root))
        return found;
    /* Puppet warns and goes on, and the classes then run on their defaults. */
    if (yaml_expect(run, root, YAML_KIND_MAP, "a data file") < 0)
        return root->kind == YAML_KIND_SCALAR
                   ? error_note(run, NO_POS,
                                "write each setting as 'key: value', with a space after the colon")
                   : -1;
    file->root = root;
    if (data->level && data->level->module.len == 0)
        hiera_doubt_keys(run, file);
    if (file->secret)
        FOR_EACH (pair, &root->pairs)
            if (!value_identical(pair->key->value, value_text("lookup_options")))
                data_add_secrets(run, pair->value->value);
    return 1;
}

int data_file_read(Run *run, DataFile *file)
{
    if (file->state == DATA_FILE_UNREAD) {
        int found = load(run, file);
        file->state = found == 0 ? DATA_FILE_MISSING : DATA_FILE_READ;
        file->file.error = found < 0 ? error_take(run) : NULL;
    }
    if (file->file.error) {
        run->error = file->file.error;
        return -1;
    }
    return file->state == DATA_FILE_READ;
}

int data_file_find(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                   DataEntry *ret_entry)
{
    int exists = data_file_read(run, file);
    return exists <= 0 ? exists : file->file.backend->find(run, file, interpolation, key, ret_entry);
}

int data_file_evaluate(Run *run, DataFile *file, Interpolation *interpolation, const DataEntry *entry,
                       Value *ret_value)
{
    const YamlNode *odd = entry->node ? entry->node->odd_key : NULL;
    if (odd)
        return error_set(run, odd->pos, "a key in data cannot be of type %s; %s", value_kind_name(odd->value),
                         odd->kind == YAML_KIND_MAP ? "is this a {{ placeholder }} that was never filled in?"
                                                    : "quote it if it is text");
    TRY(file->file.backend->evaluate(run, file, interpolation, entry, ret_value));
    if (file->file.secret && (!entry->node || entry->node->interpolates))
        data_add_secrets(run, *ret_value);
    return 0;
}

/* The deepest folder that the pattern names with no wildcard, and whether it goes on into folders below
 * that. */
static const char *searched_folder(Run *run, const char *directory, Str pattern, bool *ret_goes_deeper)
{
    const char *text = str_c(run, pattern);
    Str fixed = str_slice(pattern, 0, strcspn(text, GLOB_SPECIALS));
    fixed.len = str_find_last(fixed, STR("/")) + 1;
    *ret_goes_deeper = strchr(text + fixed.len, '/') != NULL;
    return str_c(run, path_normalize(run, str_from(path_join(run, directory, str_c(run, fixed)))));
}

/* Whatever the pattern could have gone through. */
static int refuse_dangling_folders(Run *run, Str whole)
{
    for (Str above = path_parent(whole); above.len > 1; above = path_parent(above)) {
        StrList matches = glob_expand(run, above);
        FOR_EACH (match, &matches)
            TRY(data_refuse_dangling(run, match->ptr));
    }
    return 0;
}

static int glob_files(Run *run, DataFiles *files, const char *directory, Str pattern,
                      const StrList **ret_paths)
{
    Str whole =
        str_from(path_join(run, str_c(run, glob_escape(run, str_from(directory))), str_c(run, pattern)));
    StrList *paths = map_get(&files->globs, whole);
    if (paths) {
        *ret_paths = paths;
        return 0;
    }
    if (whole.len > GLOB_PATTERN_SIZE_MAX)
        return error_set(run, NO_POS, "a glob with its datadir may have at most %zu KiB",
                         GLOB_PATTERN_SIZE_MAX / KIB);
    TRY(refuse_dangling_folders(run, whole));

    /* A new file there could be a new match. */
    bool goes_deeper;
    const char *folder = searched_folder(run, directory, pattern, &goes_deeper);
    inputs_note(run, goes_deeper ? INPUT_TREE : INPUT_NAMES, folder);
    StrList matches = glob_expand(run, whole);
    paths = NEW(run, StrList);
    FOR_EACH (match, &matches)
        if (!io_is_directory(match->ptr))
            vec_push(run, paths, *match);
    map_set(run, &files->globs, whole, paths);
    *ret_paths = paths;
    return 0;
}

/* One level's files, as they are found. */
typedef struct Listing {
    DataFiles *files;
    const Level *level;
    const char *directory;
    const Hash *options; /* The level's, interpolated, if its backend takes any. */
    Str options_name;
    DataFileList list;
} Listing;

static DataFile *new_file(Run *run, Map *files, Str name, const HieraBackend *backend, const char *path)
{
    DataFile *file = NEW(run, DataFile);
    file->file = (HieraFile){.path = path, .backend = backend, .secret = hiera_is_secret_file(path)};
    map_set(run, files, name, file);
    return file;
}

/* What tells one backend with one value of its options from the others. Each level's function is a backend of
 * its own. */
static int name_options(Run *run, const HieraBackend *backend, const Hash *options, Str *ret_name)
{
    Buf name = {.run = run};
    buf_printf(&name, "%p", (const void *)backend);
    TRY(format_ruby_inspect(&name, value_hash(options)));
    *ret_name = buf_str(&name);
    return 0;
}

int data_file_apart(Run *run, DataFiles *files, const HieraBackend *backend, const char *path,
                    const Hash *options, DataFile **ret_file)
{
    Str name;
    TRY(name_options(run, backend, options, &name));
    *ret_file =
        map_get(&files->with_options, name) ?: new_file(run, &files->with_options, name, backend, path);
    (*ret_file)->options = options;
    return 0;
}

static const Hash *options_at(Run *run, const Listing *listing, const char *location)
{
    Hash *options = hash_copy(run, listing->options);
    if (listing->level->kind == LEVEL_URIS)
        hash_set_text(run, options, "uri", value_text(location));
    if (level_has_files(listing->level)) {
        const char *path = path_join(run, path_absolute(run, "."), location);
        hash_set_text(run, options, "path", value_string(path_normalize(run, str_from(path))));
    }
    return options;
}

static void add_file(Run *run, Listing *listing, const char *path)
{
    Map *files = listing->options ? &listing->files->with_options : &listing->files->by_path;
    Str name = listing->options ? str_concat(run, listing->options_name, str_from(path)) : str_from(path);
    DataFile *file = map_get(files, name);
    if (!file) {
        file = new_file(run, files, name, listing->level->backend, path);
        file->level = listing->level;
        file->file.data_directory = listing->directory;
        file->options = listing->options ? options_at(run, listing, path) : NULL;
        if (file->file.secret && listing->level->secure_keys) {
            file->file.backend = backend_eyaml();
            file->options = listing->level->secure_keys;
        }
    }
    vec_push(run, &listing->list, file);
}

static const Hash *path_values(const Listing *listing)
{
    return listing->level->module.len || listing->level->literal ? NULL : listing->files->path_values;
}

static int add_pattern(Run *run, Listing *listing, Interpolation *interpolation, Str pattern)
{
    pattern = host_paths_fill(run, pattern, path_values(listing));
    int applies = listing->level->literal ? 1 : host_paths_check(run, interpolation, pattern);
    if (applies <= 0)
        return applies;
    if (!listing->level->literal)
        TRY(interpolate_path(run, interpolation, pattern, &pattern));
    if (listing->level->kind == LEVEL_URIS) {
        add_file(run, listing, str_c(run, pattern));
        return 0;
    }
    if (!str_ends_with(pattern, listing->level->extension))
        pattern = str_concat(run, pattern, listing->level->extension);
    if (listing->level->module.len == 0 && str_contains(pattern, STR("/"))) {
        const char *folder = searched_folder(run, listing->directory, pattern, &(bool){0});
        map_set(run, &listing->files->level_folders, str_from(folder), folder);
    }
    if (listing->level->kind != LEVEL_GLOBS) {
        add_file(run, listing, path_join(run, listing->directory, str_c(run, pattern)));
        return 0;
    }

    const StrList *paths;
    TRY(glob_files(run, listing->files, listing->directory, pattern, &paths));
    FOR_EACH (path, paths)
        add_file(run, listing, path->ptr);
    return 0;
}

/* One more variable, in front of others. */
typedef struct Binding {
    Str name;
    Value value;
    Variables outer;
} Binding;

static int binding_get(Run *run, void *context, Str name, Value *ret_value)
{
    const Binding *binding = context;
    if (!str_equal(name, binding->name))
        return binding->outer.get ? binding->outer.get(run, binding->outer.context, name, ret_value) : 0;
    *ret_value = binding->value;
    return 1;
}

static const Array *mapped_items(Run *run, Value mapped)
{
    Array *items = NEW(run, Array);
    if (mapped.kind == VALUE_ARRAY)
        return mapped.array;
    if (mapped.kind == VALUE_HASH)
        FOR_EACH (entry, mapped.hash)
            vec_push(run, items, value_pair(run, entry->key, entry->value));
    else if (mapped.kind != VALUE_UNDEF && !value_identical(mapped, value_text("")))
        vec_push(run, items, mapped);
    return items;
}

static int add_mapped_paths(Run *run, Listing *listing, Interpolation *interpolation)
{
    const Str *parts = listing->level->patterns.items;
    Value mapped = UNDEF;
    Interpolation outer = {.variables = interpolation->variables,
                           .facts = interpolation->facts,
                           .lookup = interpolation->lookup};
    TRY(interpolation_variable(run, &outer, parts[0], &mapped));
    const Value *given = path_values(listing) ? hash_get(path_values(listing), value_string(parts[1])) : NULL;
    if (given)
        mapped = *given;
    if (host_paths_variable(run, parts[0]).is_this_host)
        TRY(host_paths_check_text(run, parts[0], mapped));
    Binding binding = {.name = parts[1], .outer = interpolation->variables};
    Interpolation inner = {.variables = {binding_get, &binding}, .facts = interpolation->facts};
    FOR_EACH (item, mapped_items(run, mapped)) {
        binding.value = *item;
        TRY(add_pattern(run, listing, &inner, parts[2]));
    }
    return 0;
}

static bool can_change(const Level *level)
{
    if (level->options && level->options->interpolates)
        return true;
    bool found = level->kind == LEVEL_MAPPED_PATHS || str_contains(level->datadir, STR("%{"));
    FOR_EACH (pattern, &level->patterns)
        found |= str_contains(*pattern, STR("%{"));
    return found && !level->literal;
}

static int list_level(Run *run, Listing *listing, Interpolation *interpolation)
{
    const Level *level = listing->level;
    Str datadir = host_paths_fill(run, level->datadir, path_values(listing));
    int applies = host_paths_check(run, interpolation, datadir);
    if (applies <= 0)
        return applies;
    TRY(interpolate_path(run, interpolation, datadir, &datadir));
    bool is_root = datadir.len == 0 || str_is(datadir, ".");
    listing->directory = is_root ? level->root : path_join(run, level->root, str_c(run, datadir));
    if (level->module.len == 0)
        listing->directory = inputs_pin(run, listing->directory);
    if (level->backend->takes_options) {
        Value options = level->options ? level->options->value : value_hash(NEW(run, Hash));
        if (level->options && level->options->interpolates)
            TRY(interpolate_setting(run, interpolation, options, &options));
        listing->options = options.hash;
        TRY(name_options(run, level->backend, options.hash, &listing->options_name));
    }
    if (level->kind == LEVEL_NOWHERE)
        add_file(run, listing, level->backend->function);
    if (level->kind == LEVEL_MAPPED_PATHS)
        return add_mapped_paths(run, listing, interpolation);
    FOR_EACH (pattern, &level->patterns)
        TRY(add_pattern(run, listing, interpolation, *pattern));
    return 0;
}

int data_files_of_level(Run *run, DataFiles *files, Level *level, Interpolation *interpolation,
                        DataFileList *ret_list)
{
    if (level->fixed_files) {
        *ret_list = *level->fixed_files;
        return 0;
    }
    Listing *listing = NEW(run, Listing);
    *listing = (Listing){files, level};
    bool named_host = *files->names_host;
    if (list_level(run, listing, interpolation) < 0)
        return error_place(run, level->pos);
    if (level->module.len == 0)
        *files->names_host = named_host;
    if (!can_change(level))
        level->fixed_files = &listing->list;
    if (listing->directory && level->module.len == 0 && !level->is_shipped && level_has_files(level))
        map_set(run, &files->folders, str_from(listing->directory), listing->directory);
    *ret_list = listing->list;
    return 0;
}

DataFileList data_files_of_site(Run *run, const DataFiles *files)
{
    const Map *const maps[] = {&files->by_path, &files->with_options};
    DataFileList all = {0};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        FOR_EACH (entry, maps[i]) {
            DataFile *file = entry->value;
            if (file->level && file->level->module.len == 0 && level_has_files(file->level))
                vec_push(run, &all, file);
        }
    }
    return all;
}
