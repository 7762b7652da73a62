#include "base/io.h"
#include "base/buf.h"
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ_SIZE_MIN (4 * KIB)

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

int fd_close_from(int first)
{
    return (int)syscall(__NR_close_range, first, ~0U, 0);
}

static int refuse_size(Run *run, size_t size_max)
{
    if (size_max >= MIB && size_max % MIB == 0)
        return error_set(run, NO_POS, "larger than the limit of %zu MiB", size_max / MIB);
    return error_set(run, NO_POS, "larger than the limit of %zu bytes", size_max);
}

int io_read_all(Run *run, int fd, size_t size_max, Str *ret_content)
{
    struct stat status;
    size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > size_max)
        return refuse_size(run, size_max);

    /* The spare byte lets the read that finds the end go without growing the buffer. */
    Buf content = {.run = run};
    buf_reserve(&content, expected ? expected + 1 : READ_SIZE_MIN);
    for (;;) {
        char *room = buf_reserve(&content, 1);
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, room, content.capacity - content.len - 1));
        if (count < 0)
            return error_errno(run, errno, "read failed");
        if (count == 0)
            break;
        content.len += (size_t)count;
        if (content.len > size_max)
            return refuse_size(run, size_max);
    }
    *ret_content = buf_str(&content);
    return 0;
}

int io_write_all(Run *run, int fd, Str content)
{
    while (content.len) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, content.ptr, content.len));
        if (count < 0)
            return error_errno(run, errno, "write failed");
        content = str_skip(content, (size_t)count);
    }
    return 0;
}

static bool means_missing(int number)
{
    return number == ENOENT || number == ENOTDIR;
}

int io_read_file_if_exists(Run *run, const char *path, size_t size_max, Str *ret_content)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return means_missing(errno) ? 0 : error_errno(run, errno, "cannot read '%s'", path);
    if (io_read_all(run, fd, size_max, ret_content) < 0)
        return error_wrap(run, NO_POS, "cannot read '%s'", path);
    return 1;
}

int io_read_file(Run *run, const char *path, size_t size_max, Str *ret_content)
{
    int found = io_read_file_if_exists(run, path, size_max, ret_content);
    if (found == 0)
        return error_errno(run, ENOENT, "cannot read '%s'", path);
    return found < 0 ? -1 : 0;
}

int io_list_directory(Run *run, int dir_fd, const char *path, StrList *ret_names)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    StrList names = {0};
    if (fd < 0 && means_missing(errno)) {
        *ret_names = names;
        return 0;
    }
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return error_errno(run, errno, "cannot list '%s'", path);
    fd_take(&fd);

    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
        Str name = str_from(entry->d_name);
        if (!str_is(name, ".") && !str_is(name, ".."))
            vec_push(run, &names, str_copy(run, name));
    }
    int failure = errno;
    closedir(directory);
    if (failure)
        return error_errno(run, failure, "cannot list '%s'", path);
    str_list_sort(&names);
    *ret_names = names;
    return 1;
}

int io_make_directories(Run *run, const char *path, mode_t mode)
{
    if (io_is_directory(path))
        return 0;
    Str parent = path_parent(str_from(path));
    if (!str_is(parent, path))
        TRY(io_make_directories(run, str_c(run, parent), 0755));
    if (mkdir(path, mode) == 0)
        return 0;
    int failure = errno;
    return io_is_directory(path) ? 0 : error_errno(run, failure, "cannot create folder '%s'", path);
}

int io_make_scratch_folder(Run *run, const char **ret_path)
{
    char path[] = "/tmp/manifest-agent-XXXXXX";
    if (!mkdtemp(path))
        return error_errno(run, errno, "cannot create a folder in /tmp");
    *ret_path = str_copy(run, str_from(path)).ptr;
    return 0;
}

bool io_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

bool io_is_named(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool io_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
