/* `backup`: a copy of what a `file` is about to replace or remove, beside it or in a filebucket. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/xattrs.h"
#include "types/file/bucket.h"
#include "types/file/file.h"
#include "types/generate.h"
#include "types/params.h"

#include <unistd.h>

#define DEFAULT_SUFFIX ".puppet-bak"

/* A suffix, the name of a bucket, or NULL for no backup. */
static const char *backup_of(Run *run, const Host *host, const Resource *resource)
{
    /* StarlingX's apply script empties the default bucket after each run. */
    bool has_default = resource_behaves(run, resource, DIALECT_BACKS_UP_BY_DEFAULT) && !host->starlingx;
    const char *backup = param_text(run, resource, "backup", has_default ? BUCKET_DEFAULT : "false");
    if (strcmp(backup, "true") == 0)
        return DEFAULT_SUFFIX;
    return backup[0] && strcmp(backup, "false") != 0 ? backup : NULL;
}

/* A bucket keeps no link, and a change of owner or mode loses nothing. */
static bool loses_content(const Action *action)
{
    return action->deed != DEED_META &&
           (action->found.kind == FILE_REGULAR || action->found.kind == FILE_DIRECTORY);
}

int backup_validate(Run *run, Host *host, const Resource *resource)
{
    const char *backup = backup_of(run, host, resource);
    if (!backup)
        return 0;
    SourcePos pos = param_pos(resource, "backup");
    if (backup[0] == '.' && (strchr(backup, '/') || str_has_nul(param_str(run, resource, "backup"))))
        return error_set(run, pos, "the suffix of a backup cannot hold '/'");
    Bucket bucket;
    int is_usable = backup[0] == '.' ? 1 : bucket_find(run, host, backup, &bucket);
    Map *warned = host_table(run, host, STR("undeclared buckets"));
    if (is_usable != 0 || map_has(warned, str_from(backup)))
        return is_usable < 0 ? -1 : 0;
    /* Once, since a default for all files may name it. */
    map_set(run, warned, str_from(backup), NULL);
    log_warning_at(
        run, pos,
        "%s: backup names the filebucket '%s', which is not declared, so it gets no copy; a suffix "
        "starts with '.'",
        resource_label(run, resource), backup);
    return 0;
}

/* As `cp -a`. */
static int copy_tree(Run *run, Writer *writer, const char *from, const char *to)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(run_check_stack(run, NO_POS));
    TRY(writer_open(run, writer, from, 0, &state, &fd));
    if (state.kind == FILE_REGULAR) {
        Str xattrs;
        TRY(xattrs_read(run, fd, &xattrs));
        return writer_put_file(run, writer, to, &(NewFile){content_of_file(fd), state.meta, &xattrs});
    }
    if (state.kind == FILE_LINK)
        return writer_put_link(run, writer, to, state.target, state.meta);
    if (state.kind != FILE_DIRECTORY)
        return 0;
    StrList names;
    TRY(writer_list(run, writer, from, 0, &names));
    TRY(writer_put_directory(run, writer, to, state.meta, NULL));
    FOR_EACH (name, &names)
        TRY(copy_tree(run, writer, path_join(run, from, name->ptr), path_join(run, to, name->ptr)));
    return 0;
}

static int copy_beside(Run *run, const Step *step, const Action *action, const char *suffix)
{
    const char *path = action->found.path;
    /* A purge would otherwise back up its own backups for ever. */
    if (action->wish.purged && str_ends_with(str_from(path), str_from(suffix)))
        return 0;
    if (copy_tree(run, step->host->writer, path, text_format(run, "%s%s", path, suffix)) < 0)
        return error_wrap(run, NO_POS, "cannot back up '%s'", path);
    return 0;
}

static int copy_to_bucket(Run *run, const Step *step, const char *path, const char *name)
{
    Bucket bucket;
    int exists = bucket_find(run, step->host, name, &bucket);
    if (exists <= 0)
        return exists;
    if (step->host->is_rehearsal || bucket_store(run, step, &bucket, path) == 0)
        return 0;
    error_wrap(run, NO_POS, "cannot back up '%s' to the filebucket '%s'", path, name);
    /* The default bucket is root's, and a backup that nobody asked for must not stop a removal on a full
     * disk. */
    if (bucket.is_declared || (param_is_set(step->resource, "backup") && geteuid() == 0))
        return -1;
    log_warning(run, "%s: %s", step->path, error_message(run, error_take(run)).ptr);
    return 0;
}

int backup_make(Run *run, const FilePlan *plan, const Action *action)
{
    const Step *step = plan->step;
    const char *backup =
        action->found.kind == FILE_ABSENT ? NULL : backup_of(run, step->host, step->resource);
    if (backup && backup[0] == '.')
        return copy_beside(run, step, action, backup);
    return backup && loses_content(action) ? copy_to_bucket(run, step, action->found.path, backup) : 0;
}
