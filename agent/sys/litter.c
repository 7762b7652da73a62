#include "sys/litter.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The list has an entry for each directory: the path that its temporary files start with, and a NUL. That
 * start holds a token of the run, so that the files of an agent with another state are left alone. */
#define LIST_NAME "temporary-files"
#define LIST_SIZE_MAX (256 * MIB)
#define NAME_START ".agent-tmp-"

static int remove_matching(Run *run, Str start)
{
    const char *directory = str_c(run, path_parent(start));
    FileState state;
    StrList names;
    TRY(writer_inspect(run, NULL, directory, 0, &state));
    if (state.kind != FILE_DIRECTORY)
        return 0;
    TRY(writer_list(run, NULL, directory, 0, &names));
    Writer *writer = writer_new(run, NULL);
    FOR_EACH (name, &names)
        if (str_starts_with(*name, path_name(start)))
            TRY(writer_remove_tree(run, writer, path_join(run, directory, str_c(run, *name))));
    return writer_commit(run, writer);
}

int litter_remove(Run *run, const char *state_directory)
{
    const char *list_path = path_join(run, state_directory, LIST_NAME);
    Str list, start;
    int found = io_read_file_if_exists(run, list_path, LIST_SIZE_MAX, &list);
    if (found <= 0)
        return found;
    /* One stubborn file must not stop every later run. */
    while (str_cut(list, (Str){"", 1}, &start, &list))
        if (str_starts_with(path_name(start), STR(NAME_START)) && remove_matching(run, start) < 0)
            log_warning(run, "temporary files '%.*s*' are left: %s", STR_ARG(start),
                        error_message(run, error_take(run)).ptr);
    if (unlink(list_path) < 0)
        return error_errno(run, errno, "cannot remove '%s'", list_path);
    return 0;
}

void litter_init(Run *run, Litter *litter, const char *state_directory)
{
    *litter = (Litter){.fd = -1};
    if (state_directory)
        litter->list_path = path_join(run, state_directory, LIST_NAME);
}

static int note_directory(Run *run, Litter *litter, const char *directory)
{
    if (litter->fd < 0)
        litter->fd = open(litter->list_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (litter->fd < 0)
        return error_errno(run, errno, "cannot open '%s'", litter->list_path);
    /* A NUL in front too, to end an entry that a full disk cut short. */
    const char *start = path_join(run, directory, text_format(run, NAME_START "%08x", litter->token));
    if (io_write_all(run, litter->fd, str_concat(run, (Str){"", 1}, (Str){start, strlen(start) + 1})) < 0)
        return error_wrap(run, NO_POS, "cannot add to '%s'", litter->list_path);
    return 0;
}

int litter_new_name(Run *run, Litter *litter, const char *directory, const char **ret_name)
{
    uint32_t random[3];
    if (getrandom(random, sizeof random, 0) < 0)
        return error_errno(run, errno, "cannot make up a temporary name");
    if (litter->noted.count == 0)
        litter->token = random[0];
    if (litter->list_path && !map_has(&litter->noted, str_from(directory))) {
        TRY(note_directory(run, litter, directory));
        map_set(run, &litter->noted, str_from(directory), directory);
    }
    *ret_name = text_format(run, NAME_START "%08x%08x%08x", litter->token, random[1], random[2]);
    return 0;
}

void litter_done(Litter *litter, bool clean)
{
    if (litter->fd >= 0 && clean)
        unlink(litter->list_path);
    fd_close(&litter->fd);
    litter->noted = (Map){0};
}
