/* A write sets a file's ctime, and no program can set that back. But the clock has ticks, and a write that
 * has begun, or a mapping that is open, may go on without setting it again. So the status stands for the text
 * only if, before the text was read, the ctime's tick was over, nobody had the file open for writing, and the
 * file system was one that takes its times from this kernel. Until then, each reading compares the text. */
#include "sys/draft/seen_file.h"

#include "base/io.h"
#include "sys/content.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <time.h>

/* To compare so little, or so seldom, is as quick as to prove that there is no need. */
#define ALWAYS_COMPARED_SIZE (4 * KIB)
#define ALWAYS_COMPARED_READINGS 4
#define NS_PER_SECOND INT64_C(1000000000)
#define TICK_NS (NS_PER_SECOND / 100)

static bool times_are_same(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool status_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           times_are_same(a->st_mtim, b->st_mtim) && times_are_same(a->st_ctim, b->st_ctim);
}

/* The kernel grants a read lease only if nobody has the file open for writing. Where it has no leases, or
 * none for us, there is no telling. */
Writers file_writers(int fd)
{
    /* The breaking of a lease is signalled, and SIGIO would end the agent. SIGURG is ignored. */
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return WRITERS_UNKNOWN;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return WRITERS_NONE;
}

static bool is_local(int fd)
{
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs disk;
    if (fstatfs(fd, &disk) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)disk.f_type == kinds[i])
            return true;
    return false;
}

/* A time with no fraction may be of a file system that counts in seconds. */
static bool tick_is_over(struct timespec time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (time.tv_sec > now.tv_sec || time.tv_sec < now.tv_sec - 2)
        return time.tv_sec < now.tv_sec;
    int64_t age_ns = (now.tv_sec - time.tv_sec) * NS_PER_SECOND + now.tv_nsec - time.tv_nsec;
    return time.tv_nsec != 0 && age_ns > TICK_NS;
}

int seen_file_read(Run *run, SeenFile *seen, int fd, size_t size_max)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(run, errno, "cannot read");
    if (seen->is_settled && seen->version == seen->draft->version && status_is_same(&seen->status, &status))
        return 0;

    seen->is_settled = false;
    bool settles = ++seen->readings > ALWAYS_COMPARED_READINGS &&
                   (size_t)status.st_size > ALWAYS_COMPARED_SIZE && tick_is_over(status.st_ctim) &&
                   is_local(fd) && file_writers(fd) == WRITERS_NONE;
    int same =
        seen->draft ? content_equal(run, content_of_file(fd), content_of_text(draft_text(seen->draft))) : 0;
    TRY(same);
    Str text;
    if (!same)
        TRY(io_read_all(run, fd, size_max, &text));
    if (!seen->draft)
        seen->draft = draft_new(run, text);
    else if (!same)
        draft_set_text(seen->draft, text);
    seen->version = seen->draft->version;
    seen->status = status;
    seen->is_settled = settles;
    return 0;
}

void seen_file_doubt(SeenFile *seen)
{
    seen->is_settled = false;
}
