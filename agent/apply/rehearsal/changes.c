#include "apply/rehearsal/changes.h"

#include "apply/rehearsal/bulk.h"
#include "apply/rehearsal/untouched.h"
#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "sys/accounts.h"
#include "sys/content.h"
#include "sys/diff.h"
#include "sys/mode.h"
#include "types/preview.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct Search {
    Run *run;
    const ChangeFilter *filter;
    Host *host;
    Bulk bulk;
    Map *survey; /* If set, the files are only noted there. */
    ChangedFileList files;
    size_t diffs_size;
} Search;

/* A name in a directory of one of the three trees. dir_fd is -1 where that tree has no such directory. */
typedef struct Entry {
    int dir_fd;
    const char *name;
    struct stat status; /* Zeroed if it does not exist. */
} Entry;

enum { BEFORE, AFTER, UPPER, N_TREES };

static int inspect(Run *run, Entry *entry)
{
    if (entry->dir_fd < 0 || !entry->name)
        return 0;
    if (fstatat(entry->dir_fd, entry->name, &entry->status, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
        return error_errno(run, errno, "cannot look at it");
    /* To an overlay, device 0:0 means that there is no file. systemd has one, which the view cannot show. */
    if (S_ISCHR(entry->status.st_mode) && entry->status.st_rdev == 0)
        entry->status = (struct stat){0};
    return 0;
}

/* Leaves *ret_fd at -1 unless the entry is of that kind. */
static int open_as(Run *run, const Entry *entry, mode_t kind, int *ret_fd)
{
    if ((entry->status.st_mode & S_IFMT) != kind)
        return 0;
    *ret_fd = openat(entry->dir_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return *ret_fd < 0 && errno != ENOENT ? error_errno(run, errno, "cannot open it") : 0;
}

static unsigned hidden_parts(const Search *search, const char *path)
{
    /* Only Puppet knows what its resources hide. */
    if (search->filter->outcome->by_puppet)
        return HIDDEN_ALL;
    return preview_hidden_parts(search->run, search->host, path);
}

static FileSide describe(Run *run, const Entry *entry)
{
    mode_t mode = entry->status.st_mode;
    if (!mode)
        return (FileSide){0};
    FileSide side = {.kind = S_ISREG(mode)    ? "file"
                             : S_ISDIR(mode)  ? "directory"
                             : S_ISLNK(mode)  ? "link"
                             : S_ISFIFO(mode) ? "fifo"
                             : S_ISSOCK(mode) ? "socket"
                                              : "device",
                     .mode = mode_text(run, mode & 07777),
                     .owner = accounts_user_name(run, entry->status.st_uid),
                     .group = accounts_group_name(run, entry->status.st_gid)};
    char target[PATH_MAX];
    if (S_ISLNK(mode)) {
        ssize_t size = readlinkat(entry->dir_fd, entry->name, target, sizeof target);
        side.target = str_c(run, (Str){target, size < 0 ? 0 : (size_t)size});
    }
    return side;
}

static void mask_side(FileSide *side, unsigned hidden)
{
    if (hidden & HIDDEN_MODE)
        side->mode = SECRET_MASK;
    if (hidden & HIDDEN_OWNER)
        side->owner = SECRET_MASK;
    if (hidden & HIDDEN_GROUP)
        side->group = SECRET_MASK;
    if ((hidden & HIDDEN_TARGET) && side->target)
        side->target = SECRET_MASK;
}

static Content content_of(int fd)
{
    return fd < 0 ? content_of_text(STR("")) : content_of_file(fd);
}

/* Commands and packages write these, and have no step that could hide them. */
static bool is_credential(const char *path, Str text)
{
    return str_contains(text, STR("PRIVATE KEY-----")) || str_contains(text, STR("PRIVATE KEY BLOCK-----")) ||
           str_starts_with(str_from(path), STR("/var/cache/debconf/passwords.dat"));
}

static int make_diff(Search *search, Run *scratch, const ChangedFile *file, const int fds[2], Str *ret_diff)
{
    const char *path = file->path.ptr;
    /* Packages leave room for the other files. */
    if (search->diffs_size > CHANGES_DIFFS_SIZE_MAX / (file->group ? 2 : 1)) {
        *ret_diff = STR("[diff left out: there are too many]\n");
        return 0;
    }
    Str texts[2];
    for (size_t side = BEFORE; side <= AFTER; side++)
        TRY(content_head(scratch, content_of(fds[side]), DIFF_SIZE_MAX + 1, &texts[side]));
    if (preview_allows_diff(search->run, hidden_parts(search, path), texts[BEFORE], texts[AFTER]) &&
        !is_credential(path, texts[BEFORE]) && !is_credential(path, texts[AFTER]))
        *ret_diff = diff_unified(scratch, fds[BEFORE] < 0 ? "/dev/null" : path, texts[BEFORE],
                                 fds[AFTER] < 0 ? "/dev/null" : path, texts[AFTER]);
    else
        *ret_diff = STR(PREVIEW_REDACTED);
    return 0;
}

/* Leaves the diff empty if the content is the same. A side that is not a regular file counts as empty. */
static int compare_content(Search *search, const Entry *entries, ChangedFile *file)
{
    Run *run = search->run;
    Str *diff = &file->diff;
    AUTO_CLOSE int before = -1;
    AUTO_CLOSE int after = -1;
    TRY(open_as(run, &entries[BEFORE], S_IFREG, &before));
    TRY(open_as(run, &entries[AFTER], S_IFREG, &after));

    AUTO_RUN Run scratch = {0};
    int same = content_equal(&scratch, content_of(before), content_of(after));
    if (same < 0 || (!same && make_diff(search, &scratch, file, (int[]){before, after}, diff) < 0))
        return error_set(run, NO_POS, "%s", error_message(&scratch, scratch.error).ptr);
    *diff = str_copy(run, *diff);
    search->diffs_size += diff->len;
    return 0;
}

static bool is_untouched(const Map *survey, Str path, const struct stat *now)
{
    const struct stat *then = map_get(survey, path);
    return then && file_is_untouched(then, now);
}

static int compare_file(Search *search, const char *path, const Entry *entries)
{
    Run *run = search->run;
    if (search->survey) {
        struct stat *status = NEW(run, struct stat);
        *status = entries[AFTER].status;
        map_set(run, search->survey, str_from(path), status);
        return 0;
    }
    if (is_untouched(&search->filter->settled, str_from(path), &entries[AFTER].status))
        return 0;
    ChangedFile file = {str_from(path), describe(run, &entries[BEFORE]), describe(run, &entries[AFTER])};
    file.group = bulk_group_of(&search->bulk, path, &entries[AFTER].status);
    TRY(compare_content(search, entries, &file));
    const struct stat *a = &entries[BEFORE].status, *b = &entries[AFTER].status;
    if (file.diff.len || a->st_mode != b->st_mode || a->st_uid != b->st_uid || a->st_gid != b->st_gid ||
        !str_equal(str_from(file.before.target), str_from(file.after.target))) {
        unsigned hidden = hidden_parts(search, path);
        mask_side(&file.before, hidden);
        mask_side(&file.after, hidden);
        vec_push(run, &search->files, file);
    }
    return 0;
}

/* What each tree's listing says of one name. */
typedef struct Listed {
    bool in[N_TREES];
    ino_t inode[N_TREES];
} Listed;

static int list_names(Run *run, Run *memory, int fd, size_t tree, Map *names)
{
    if (fd < 0)
        return 0;
    DIR *directory = fdopendir(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!directory)
        return error_errno(run, errno, "cannot list it");
    for (const struct dirent *entry; (errno = 0, entry = readdir(directory));) {
        Str name = str_from(entry->d_name);
        if (str_is(name, ".") || str_is(name, ".."))
            continue;
        Listed *listed = map_get(names, name);
        if (!listed)
            map_set(memory, names, str_copy(memory, name), listed = NEW(memory, Listed));
        listed->in[tree] = true;
        listed->inode[tree] = entry->d_ino;
    }
    int read_errno = errno;
    closedir(directory);
    return read_errno ? error_errno(run, read_errno, "cannot list it") : 0;
}

/* An overlay lists an untouched entry with the host's own inode number. So, beside what was written, this
 * finds what came or went with a directory that was renamed or replaced, and walks nothing else. */
static bool may_differ(const Listed *listed)
{
    return listed->in[UPPER] || listed->in[BEFORE] != listed->in[AFTER] ||
           listed->inode[BEFORE] != listed->inode[AFTER];
}

static int compare(Search *search, const char *path, Entry *entries);

static void close_trees(int (*fds)[N_TREES])
{
    for (size_t tree = 0; tree < N_TREES; tree++)
        fd_close(&(*fds)[tree]);
}

static int compare_children(Search *search, const char *path, const Entry *entries)
{
    if (bulk_is_download(path))
        return 0;
    Run *run = search->run;
    AUTO_RUN Run scratch = {0};
    CLEANUP(close_trees) int fds[N_TREES] = {-1, -1, -1};
    Map names = {0};
    for (size_t tree = 0; tree < N_TREES; tree++)
        if (open_as(run, &entries[tree], S_IFDIR, &fds[tree]) < 0 ||
            list_names(run, &scratch, fds[tree], tree, &names) < 0)
            return error_wrap(run, NO_POS, "cannot compare '%s'", path);

    FOR_EACH (item, &names) {
        const char *name = item->key.ptr;
        if (may_differ(item->value))
            TRY(compare(search, path_join(run, path, name),
                        (Entry[]){{fds[BEFORE], name}, {fds[AFTER], name}, {fds[UPPER], name}}));
    }
    return 0;
}

static int compare(Search *search, const char *path, Entry *entries)
{
    Run *run = search->run;
    TRY(run_check_stack(run, NO_POS));
    const ChangeFilter *filter = search->filter;
    if (str_is(str_from(filter->ignored_tree), path) || (filter->ignores_tree && filter->ignores_tree(path)))
        return 0;
    if (inspect(run, &entries[BEFORE]) < 0 || inspect(run, &entries[AFTER]) < 0 ||
        inspect(run, &entries[UPPER]) < 0 ||
        (!map_has(&filter->ignored, str_from(path)) && compare_file(search, path, entries) < 0))
        return error_wrap(run, NO_POS, "cannot compare '%s'", path);
    return compare_children(search, path, entries);
}

static int compare_paths(const void *a, const void *b)
{
    return str_compare(((const ChangedFile *)a)->path, ((const ChangedFile *)b)->path);
}

/* A run with no steps has changed only what its compile did. */
static Host *host_of(Run *run, const Outcome *outcome)
{
    if (outcome->steps.count)
        return outcome->steps.items[0].step.host;
    Host *host = NEW(run, Host);
    host->catalog = NEW(run, Catalog);
    return host;
}

static int compare_layers(Search *search, const View *view)
{
    int stage = view->stage_fd;
    FOR_EACH (layer, &view->layers)
        TRY(compare(search, layer->path,
                    (Entry[]){{stage, layer->before}, {stage, layer->after}, {stage, layer->upper}}));
    return 0;
}

static struct timespec coarse_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

int changes_survey(Run *run, const View *view, Map *ret_written)
{
    Map written = {0};
    ChangeFilter nothing = {0};
    Search search = {.run = run, .filter = &nothing, .survey = &written};
    TRY(compare_layers(&search, view));
    /* Files are stamped by a coarse clock, and the next write must get another stamp. */
    struct timespec tick = {0};
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    for (struct timespec start = coarse_time(); coarse_time().tv_nsec == start.tv_nsec;)
        nanosleep(&tick, NULL);
    *ret_written = written;
    return 0;
}

int changes_settle(Run *run, const View *view, const Map *survey, ChangeFilter *filter)
{
    Map written;
    TRY(changes_survey(run, view, &written));
    FOR_EACH (file, &written)
        if (!map_has(survey, file->key))
            map_set(run, &filter->settled, file->key, file->value);
    return 0;
}

int changes_find(Run *run, const View *view, const ChangeFilter *filter, ChangedFileList *ret_files)
{
    Search search = {.run = run, .filter = filter, .host = host_of(run, filter->outcome)};
    TRY(bulk_survey(run, view, &search.bulk));
    TRY(compare_layers(&search, view));
    if (search.files.count)
        qsort(search.files.items, search.files.count, sizeof(ChangedFile), compare_paths);
    *ret_files = search.files;
    return 0;
}
