/* A write sets a file's ctime, and no program can set that back. But the clock has ticks. So the status
 * stands for the text only if the ctime's tick was over before the text was read, and the file system takes
 * its times from this kernel. Until then, each reading compares the text.
 *
 * A write through a mapping, or one that has begun, may leave the ctime alone. So the status is believed only
 * for a moment, and not once a command or a module's Ruby has had a turn. */
#include "sys/draft/seen_file.h"

#include "base/clock.h"
#include "base/io.h"
#include "sys/content.h"
#include "sys/spawn.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <time.h>

/* To compare so little, or so seldom, is as quick as to prove that there is no need. */
#define ALWAYS_COMPARED_SIZE (4 * KIB)
#define ALWAYS_COMPARED_READINGS 4
#define BELIEVED_MS 10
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

static bool is_as_seen(const SeenFile *seen, const struct stat *status)
{
    return seen->is_settled && seen->version == seen->draft->version &&
           status_is_same(&seen->status, status) && seen->n_commands == spawn_count() &&
           clock_monotonic_ms() - seen->read_at_ms < BELIEVED_MS;
}

int seen_file_read(Run *run, SeenFile *seen, int fd, size_t size_max)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(run, errno, "cannot read");
    if (is_as_seen(seen, &status))
        return 0;

    seen->is_settled = false;
    bool settles = ++seen->readings > ALWAYS_COMPARED_READINGS &&
                   (size_t)status.st_size > ALWAYS_COMPARED_SIZE && tick_is_over(status.st_ctim) &&
                   is_local(fd);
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
    seen->n_commands = spawn_count();
    seen->read_at_ms = clock_monotonic_ms();
    return 0;
}

void seen_file_doubt(SeenFile *seen)
{
    seen->is_settled = false;
}
