#include "site/folder.h"
#include "base/io.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIFFERENCES_TOLD_MAX 5

/* 0 for a special file. */
static SiteEntryKind kind_of(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return status->st_mode & S_IXUSR ? SITE_PROGRAM : SITE_FILE;
    return S_ISDIR(status->st_mode) ? SITE_FOLDER : S_ISLNK(status->st_mode) ? SITE_LINK : 0;
}

static int examine(Run *run, int top_fd, const char *path, SiteEntry *ret_entry)
{
    struct stat status;
    if (fstatat(top_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(run, errno, "cannot examine '%s'", path);
    SiteEntry entry = {.kind = kind_of(&status), .path = path};
    if (!entry.kind)
        return error_set(run, NO_POS, "'%s' is a pipe, socket or device, which a site cannot hold", path);
    if (site_entry_has_content(&entry))
        entry.size = (size_t)status.st_size;
    if (entry.kind == SITE_LINK) {
        char target[SITE_PATH_SIZE_MAX + 1];
        ssize_t size = readlinkat(top_fd, path, target, sizeof target);
        if (size < 0)
            return error_errno(run, errno, "cannot read the link '%s'", path);
        entry.target = str_c(run, (Str){target, (size_t)size});
    }
    *ret_entry = entry;
    return 0;
}

/* `path` is NULL for the top. site_listing_add bounds the depth. */
static int list_below(Run *run, int top_fd, const char *path, SiteListing *listing)
{
    StrList names;
    TRY(io_list_directory(run, top_fd, path ?: ".", &names));
    FOR_EACH (name, &names) {
        if (site_path_is_left_out(*name))
            continue;
        SiteEntry entry;
        TRY(examine(run, top_fd, path ? path_join(run, path, name->ptr) : name->ptr, &entry));
        TRY(site_listing_add(run, listing, entry));
        if (entry.kind == SITE_FOLDER)
            TRY(list_below(run, top_fd, entry.path, listing));
    }
    return 0;
}

int site_folder_open_file(Run *run, int folder_fd, const SiteEntry *entry, int *ret_fd)
{
    /* It may have been replaced since it was examined. */
    int fd = openat(folder_fd, entry->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return error_errno(run, errno, "cannot read '%s'", entry->path);
    *ret_fd = fd;
    return 0;
}

static int digest_file(Run *run, int top_fd, SiteEntry *entry)
{
    AUTO_CLOSE int fd = -1;
    TRY(site_folder_open_file(run, top_fd, entry, &fd));
    Content content = content_of_file(fd);
    content.end = entry->size;
    return content_digest(run, content, &entry->content) < 0 ? error_wrap(run, NO_POS, "'%s'", entry->path)
                                                             : 0;
}

int site_folder_list(Run *run, const char *folder, SiteListing *ret_listing)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot open the folder");
    SiteListing listing = {0};
    TRY(site_digests_prepare(run));
    /* All of it first, so that a site beyond a limit is refused before it is read. */
    TRY(list_below(run, fd, NULL, &listing));
    FOR_EACH (entry, &listing)
        if (site_entry_has_content(entry))
            TRY(digest_file(run, fd, entry));
    TRY(site_listing_finish(run, &listing));
    *ret_listing = listing;
    return 0;
}

/* To add, remove or replace anything changes the time of the folder that it is in. */
static bool looks_untouched(int top_fd, const SiteEntry *entry)
{
    struct stat status;
    return fstatat(top_fd, entry->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           kind_of(&status) == entry->kind &&
           (entry->kind == SITE_LINK || status.st_mtime == site_entry_time(entry)) &&
           (!site_entry_has_content(entry) || (size_t)status.st_size == entry->size);
}

static bool all_looks_untouched(const char *folder, const SiteListing *listing)
{
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    FOR_EACH (entry, listing)
        if (!looks_untouched(fd, entry))
            return false;
    return looks_untouched(fd, &(SiteEntry){.kind = SITE_FOLDER, .path = "."});
}

int site_folder_check(Run *run, const char *folder, const SiteListing *listing)
{
    if (all_looks_untouched(folder, listing))
        return 0;
    SiteListing found;
    TRY(site_folder_list(run, folder, &found));
    StrList differences = site_listing_differences(run, listing, &found);
    size_t count = differences.count;
    if (count == 0)
        return 0;
    differences.count = MIN_OF(count, DIFFERENCES_TOLD_MAX);
    return error_set(run, NO_POS, "%s%s", str_join(run, &differences, STR(", ")).ptr,
                     count > differences.count ? text_format(run, ", and %zu more", count - differences.count)
                                               : "");
}

/* `device` is that of the folder above, or NULL. Only a folder's tells of a mount: on an overlay, a file may
 * have the device of its layer. */
static int remove_below(Run *run, const char *path, const dev_t *device)
{
    if (unlink(path) == 0 || errno == ENOENT)
        return 0;
    struct stat status;
    if (errno != EISDIR || lstat(path, &status) < 0)
        return error_errno(run, errno, "cannot remove '%s'", path);
    if (device && status.st_dev != *device)
        return error_set(run, NO_POS, "cannot remove '%s': it is a mount point", path);
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, path, &names));
    FOR_EACH (name, &names)
        TRY(remove_below(run, path_join(run, path, name->ptr), &status.st_dev));
    return rmdir(path) < 0 && errno != ENOENT ? error_errno(run, errno, "cannot remove '%s'", path) : 0;
}

int site_folder_remove(Run *run, const char *path)
{
    return remove_below(run, path, NULL);
}
