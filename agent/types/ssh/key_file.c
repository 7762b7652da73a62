/* Puppet becomes the user to write their keys. The agent stays root, so that the write is atomic and can be
 * undone, and must see by itself that the user gains nothing by links in their home.
 *
 * What must stay true:
 *   - The writer follows a user's link only to what is theirs. It judges again when the change is staged.
 *   - A file or folder is made only where the user could have made it, or where only root can make any.
 *   - An existing file changes hands only where only root can make any. So a hard link gives nothing away.
 *   - An edit is never made again on what another program left: that may be a file that was swapped in. */
#include "types/ssh/key_file.h"

#include "base/path.h"
#include "sys/trust.h"
#include "types/params.h"

#include <sys/stat.h>

#define KEY_FILE_MODE 0600
#define KEY_FOLDER_MODE 0700

static int find_user(Run *run, const Resource *resource, const User **ret_user)
{
    User *user = NEW(run, User);
    const char *name = param_text(run, resource, "user", NULL);
    int found = name ? accounts_find_user(run, name, user) : 0;
    TRY(found);
    *ret_user = found ? user : NULL;
    return 0;
}

int key_file_path(Run *run, const Resource *resource, const char **ret_path)
{
    const User *user;
    TRY(find_user(run, resource, &user));
    *ret_path =
        param_text(run, resource, "target", user ? path_join(run, user->home, KEY_FILE_IN_HOME) : NULL);
    return 0;
}

int key_file_inspect(Run *run, Host *host, const char *path, FileState *ret_state)
{
    TRY(text_edit_inspect(run, host, path, ret_state));
    if (ret_state->kind != FILE_REGULAR && ret_state->kind != FILE_ABSENT)
        return error_set(run, NO_POS, "cannot edit '%s': it is a %s", path, file_kind_name(ret_state->kind));
    if (ret_state->size > KEY_FILE_SIZE_MAX)
        return error_set(run, NO_POS, "cannot edit '%s': it is larger than %zu MiB", path,
                         KEY_FILE_SIZE_MAX / MIB);
    return 0;
}

int key_file_read(Run *run, Step *step, const TextEditor *editor, KeyFile *ret_file)
{
    TextEdit *taken = step->taken ? ((const KeyFile *)step->taken->plan)->edit : NULL;
    KeyFile file = {.new_meta = FILE_META_KEEP};
    const char *path = taken ? taken->given_path : NULL;
    if (!taken) {
        TRY(find_user(run, step->resource, &file.user));
        TRY(key_file_path(run, step->resource, &path));
    }
    if (path && !taken) {
        FileState state;
        TRY(key_file_inspect(run, step->host, path, &state));
        file.meta = state.kind == FILE_ABSENT ? FILE_META_KEEP : state.meta;
    }
    if (path)
        TRY(editor ? text_edit_make(run, step, path, editor, taken, &file.edit)
                   : text_edit_read(run, step, path, &file.edit));
    *ret_file = file;
    return 0;
}

/* By the mode alone. */
static bool may_add_to(Run *run, const User *user, FileMeta folder)
{
    if (user->uid == 0 || folder.uid == user->uid || (folder.mode & S_IWOTH))
        return true;
    GidList groups = accounts_groups_of(run, user);
    FOR_EACH (gid, &groups)
        if (*gid == folder.gid && (folder.mode & S_IWGRP))
            return true;
    return false;
}

static int refuse(Run *run, const KeyFile *file, const char *fault, const char *path)
{
    return error_set(
        run, NO_POS,
        "the user '%s' %s '%s'; for a folder that only root can write, set drop_privileges => false",
        file->user->name, fault, path);
}

static const char *parent_of(Run *run, const char *path)
{
    return str_c(run, path_parent(str_from(path)));
}

/* In a dry run, a folder that is missing may be one that an earlier step makes. */
static int plan_new_file(Run *run, const Step *step, KeyFile *file)
{
    Writer *writer = step->host->writer;
    const char *given = parent_of(run, file->edit->given_path), *folder = parent_of(run, file->edit->path);
    FileState state;
    TRY(writer_inspect(run, writer, given, 0, &state));
    if (state.kind == FILE_ABSENT) {
        file->new_folder = state.path;
        folder = parent_of(run, state.path);
    }
    TRY(writer_inspect(run, writer, folder, PATH_FOLLOW, &state));
    if (state.kind == FILE_ABSENT && step->noop)
        return 0;
    if (state.kind != FILE_DIRECTORY)
        return error_set(run, NO_POS, "cannot create '%s': there is no folder '%s'", file->edit->given_path,
                         folder);
    if (!may_add_to(run, file->user, state.meta))
        return refuse(run, file, "cannot write in", folder);
    file->new_meta = (FileMeta){.uid = file->user->uid, .gid = file->user->gid, .mode = KEY_FILE_MODE};
    return 0;
}

int key_file_plan_write(Run *run, Step *step, KeyFile *file)
{
    const Resource *resource = step->resource;
    const char *name = param_text(run, resource, "user", NULL);
    if (!name)
        return error_set(run, resource->pos, "the file must change, which needs 'user' to say whose it is");
    /* The keys of a user who was removed can still go. */
    if (!file->user && (step->noop || param_is(run, resource, "ensure", "absent")))
        return 0;
    if (!file->user)
        return error_set(run, param_pos(resource, "user"), "there is no user '%s'", name);

    if (!param_boolean(resource, "drop_privileges", true)) {
        if (trust_check(run, parent_of(run, file->edit->given_path)) < 0 ||
            trust_check(run, parent_of(run, file->edit->path)) < 0)
            return error_wrap(run, param_pos(resource, "drop_privileges"), "'drop_privileges' is false");
        file->new_meta = (FileMeta){.uid = file->user->uid, .gid = file->user->gid, .mode = KEY_FILE_MODE};
        return 0;
    }
    /* In a dry run, the text may be of a file that an earlier step would make. */
    if (!file->edit->exists || (step->noop && file->meta.uid == META_KEEP))
        return plan_new_file(run, step, file);
    if (file->user->uid != 0 && file->meta.uid != file->user->uid)
        return refuse(run, file, "does not own", file->edit->path);
    file->new_meta.mode = KEY_FILE_MODE;
    return 0;
}

int key_file_write(Run *run, Step *step, const KeyFile *file)
{
    Writer *writer = step->host->writer;
    TextEdit *edit = file->edit;
    if (file->new_folder) {
        FileMeta meta = {.uid = file->new_meta.uid, .gid = file->new_meta.gid, .mode = KEY_FOLDER_MODE};
        TRY(writer_put_directory(run, writer, file->new_folder, meta, NULL));
    }
    edit->new_meta = file->new_meta;
    edit->sets_meta = true;
    return text_edit_apply(run, step, edit);
}
