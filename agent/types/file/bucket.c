/* The `filebucket` type, and what it stores. Content with the checksum 0123456789... is in
 * 0/1/2/3/4/5/6/7/0123456789.../contents, and `paths` beside it has a line for each file that had it.
 *
 * A bucket has a writer of its own, which nothing observes: a backup is no change of the host, and a rollback
 * must not take it away. */
#include "types/file/bucket.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/puppet_conf.h"
#include "types/file/file.h"
#include "types/params.h"
#include "types/preview.h"

#include <sys/stat.h>

#define WRITER_NAME STR("bucket writer")
#define LEVELS 8
#define FOLDER_MODE 0750
#define CONTENTS_MODE 0440
#define PRIVATE_CONTENTS_MODE 0400
#define PATHS_MODE 0640
#define PATHS_SIZE_MAX (64 * MIB)

static const ParamSpec filebucket_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "What a file's `backup` calls it."},
    {"path", PARAM_STRING, PARAM_EARLY,
     .help = "Its folder; by default Puppet's `clientbucketdir`. With false it is on a server, and a file "
             "whose `backup` names it is refused."},
    {"server", PARAM_STRING, .help = "Has no effect unless path is false, as in Puppet."},
    {"port", PARAM_STRING, .help = "Has no effect unless path is false, as in Puppet."},
};

static int filebucket_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    Str path = param_str(run, resource, "path");
    if (param_is_set(resource, "path") && !str_is(path, "false") &&
        (!path_is_absolute(path) || str_has_nul(path)))
        return error_set(run, param_pos(resource, "path"), "'path' must be an absolute path, or false");
    return 0;
}

static const ResourceType filebucket_type = {
    .schema = {.name = "filebucket",
               .help = "Names a folder in which a file's `backup` keeps old content, for `puppet filebucket` "
                       "to read. By itself it changes nothing.",
               .params = filebucket_params,
               .n_params = COUNT_OF(filebucket_params)},
    .stages_writes = true,
    .validate = filebucket_validate,
};
REGISTER(types, filebucket_type);

int bucket_find(Run *run, const Host *host, const char *name, Bucket *ret_bucket)
{
    const Resource *declared = catalog_find(run, host->catalog, STR("filebucket"), str_from(name));
    if (!declared && strcmp(name, BUCKET_DEFAULT) != 0)
        return 0;
    if (declared && param_is(run, declared, "path", "false"))
        return error_unsupported(run, param_pos(declared, "path"),
                                 "the filebucket '%s' is on a server, which is not supported; without "
                                 "path => false it is on this host",
                                 name);
    const char *folder = declared ? param_text(run, declared, "path", NULL) : NULL;
    folder = folder ?: puppet_conf_text(run, host->site->conf.values, "clientbucketdir");
    if (!path_is_absolute(str_from(folder)))
        return error_set(run, NO_POS, "the setting clientbucketdir must be an absolute path");
    *ret_bucket = (Bucket){.name = name,
                           .folder = str_c(run, path_normalize(run, str_from(folder))),
                           .is_declared = declared != NULL};
    return 1;
}

static Writer *bucket_writer(Run *run, Host *host)
{
    if (!map_has(&host->caches, WRITER_NAME))
        map_set(run, &host->caches, WRITER_NAME, writer_new(run, NULL));
    return map_get(&host->caches, WRITER_NAME);
}

static int make_entry(Run *run, Host *host, const Bucket *bucket, const char *hex, const char **ret_entry)
{
    TextList folders = {0};
    vec_push(run, &folders, bucket->folder);
    for (size_t i = 0; i <= LEVELS; i++) {
        const char *name = i < LEVELS ? text_format(run, "%c", hex[i]) : hex;
        const char *below = path_join(run, folders.items[i], name);
        vec_push(run, &folders, below);
    }
    const char *entry = folders.items[folders.count - 1];
    /* This lands a step that makes the bucket's folder, and refuses a link that a user has planted. */
    FileState state;
    TRY(writer_inspect(run, host->writer, entry, PATH_FOLLOW, &state));
    FOR_EACH (folder, &folders)
        TRY(io_make_directories(run, *folder, FOLDER_MODE));
    *ret_entry = entry;
    return 0;
}

/* A stored copy that has been damaged is replaced. */
static int put_contents(Run *run, Writer *writer, const char *path, Content content, const Checksum *checksum,
                        mode_t mode)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(writer_open(run, writer, path, 0, &state, &fd));
    if (fd >= 0) {
        int same = content_equal(run, content, content_of_file(fd));
        if (same != 0)
            return same;
        int collides = checksum_matches(run, checksum, content_of_file(fd));
        if (collides != 0)
            return collides < 0 ? -1 : error_set(run, NO_POS, "other content there has the same checksum");
    }
    NewFile file = {.content = content, .meta = {.uid = META_KEEP, .gid = META_KEEP, .mode = mode}};
    return writer_put_file(run, writer, path, &file);
}

static int put_path(Run *run, Writer *writer, const char *list, const char *path)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    Str text = STR(""), wanted = str_replace(run, str_from(path), STR("\n"), STR("\\n"));
    TRY(writer_open(run, writer, list, 0, &state, &fd));
    if (fd >= 0)
        TRY(io_read_all(run, fd, PATHS_SIZE_MAX, &text));
    for (Str rest = text, line; str_next_line(&rest, &line);)
        if (str_equal(line, wanted))
            return 0;
    bool is_ended = text.len == 0 || str_ends_with(text, STR("\n"));
    text = str_format(run, "%.*s%s%.*s\n", STR_ARG(text), is_ended ? "" : "\n", STR_ARG(wanted));
    NewFile file = {.content = content_of_text(text),
                    .meta = {.uid = META_KEEP, .gid = META_KEEP, .mode = PATHS_MODE}};
    return writer_put_file(run, writer, list, &file);
}

static int store_file(Run *run, const Step *step, const Bucket *bucket, const FileState *state,
                      Content content)
{
    const char *path = state->path;
    /* The copy's group is not the file's: it may come from the bucket's folder. */
    mode_t mode = state->meta.mode & S_IROTH ? CONTENTS_MODE : PRIVATE_CONTENTS_MODE;
    Host *host = step->host;
    Checksum checksum;
    const char *entry;
    TRY(checksum_compute(run, file_digest_kind(run, host), content, &checksum));
    TRY(make_entry(run, host, bucket, checksum.hex, &entry));
    Writer *writer = bucket_writer(run, host);
    if (put_contents(run, writer, path_join(run, entry, "contents"), content, &checksum, mode) < 0 ||
        put_path(run, writer, path_join(run, entry, "paths"), path) < 0 || writer_commit(run, writer) < 0) {
        /* A writer that has lost a change takes no other. */
        writer_close(writer);
        map_set(run, &host->caches, WRITER_NAME, writer_new(run, NULL));
        return -1;
    }
    bool is_hidden = preview_hidden_parts(run, host, path) & HIDDEN_CHECKSUM;
    log_info(run, "%s: Filebucketed %s to %s%s%s", step->path, path, bucket->name,
             is_hidden ? "" : " with sum ", is_hidden ? "" : checksum.hex);
    return 0;
}

int bucket_store(Run *run, const Step *step, const Bucket *bucket, const char *path)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(run_check_stack(run, NO_POS));
    /* Or a purge of the bucket would fill it. */
    Str own_name = path_name(str_from(path));
    if (path_is_within(str_from(path), str_from(bucket->folder)) &&
        (str_is(own_name, "contents") || str_is(own_name, "paths")))
        return 0;
    TRY(writer_open(run, step->host->writer, path, 0, &state, &fd));
    if (state.kind == FILE_REGULAR)
        return store_file(run, step, bucket, &state, content_of_file(fd));
    StrList names = {0};
    if (state.kind == FILE_DIRECTORY)
        TRY(writer_list(run, step->host->writer, path, 0, &names));
    FOR_EACH (name, &names)
        TRY(bucket_store(run, step, bucket, path_join(run, path, name->ptr)));
    return 0;
}
