/* A file's stamp stands for its text only if the file system takes its times from this kernel. Otherwise, and
 * until the stamp is proof, each reading compares the text.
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

/* To compare so little, or so seldom, is as quick as to prove that there is no need. */
#define ALWAYS_COMPARED_SIZE (4 * KIB)
#define ALWAYS_COMPARED_READINGS 4
#define BELIEVED_MS 10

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

static bool is_as_seen(const SeenFile *seen, const struct stat *status)
{
    return seen->stamp.is_proof && seen->version == seen->draft->version &&
           status_is_same(&seen->stamp.status, status) && seen->n_commands == spawn_count() &&
           clock_monotonic_ms() - seen->read_at_ms < BELIEVED_MS;
}

int seen_file_read(Run *run, SeenFile *seen, int fd, size_t size_max)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_errno(run, errno, "cannot read");
    if (is_as_seen(seen, &status))
        return 0;

    seen_file_doubt(seen);
    FileStamp stamp = file_stamp_of(&status);
    stamp.is_proof &= ++seen->readings > ALWAYS_COMPARED_READINGS &&
                      (size_t)status.st_size > ALWAYS_COMPARED_SIZE && is_local(fd);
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
    seen->stamp = stamp;
    seen->n_commands = spawn_count();
    seen->read_at_ms = clock_monotonic_ms();
    return 0;
}

void seen_file_doubt(SeenFile *seen)
{
    seen->stamp.is_proof = false;
}
