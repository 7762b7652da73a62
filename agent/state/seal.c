/* How the seal works.
 *
 * A full check reads every page, which is slow on an old host. So after one, a file beside the database notes
 * the inode, size and times of the database and of its log. An agent that is about to write compares them,
 * and if they agree, notes them again afterwards. Any other program's write, during a run too, leaves them
 * apart until the next full check. So does a crash between a write and its note, or a race of two agents.
 *
 * A disk that fails changes no time. So a seal counts for an hour at most, and not after a reboot, which also
 * spares it a flush.
 *
 * What must stay true:
 *   - Only a full check makes a seal that does not hold into one that does.
 *   - No write leaves a file with the time that the seal has. File times may move only every few
 * milliseconds, so each is set back by a nanosecond before it is noted.
 *   - The database is never opened here: closing it would drop SQLite's locks. */
#include "state/seal.h"
#include "base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SEAL_SUFFIX "-checked"
#define LOG_SUFFIX "-wal"
#define SEAL_AGE_MAX_MS ((int64_t)60 * 60 * 1000)
/* A smaller database is checked in about the time that a run would spend on its seal. */
#define SEALED_SIZE_MIN ((int64_t)256 * 1024)
#define BILLION 1000000000

typedef struct Path {
    char text[PATH_MAX + sizeof SEAL_SUFFIX];
} Path;

static const char *with_suffix(Path *path, const char *database, const char *suffix)
{
    snprintf(path->text, sizeof path->text, "%s%s", database, suffix);
    return path->text;
}

static int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * BILLION + (uint64_t)time.tv_nsec);
}

static SealedFile stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return (SealedFile){0};
    return (SealedFile){.device = (int64_t)status.st_dev,
                        .inode = (int64_t)status.st_ino,
                        .size = status.st_size,
                        .modified_ns = nanoseconds_of(status.st_mtim),
                        .changed_ns = nanoseconds_of(status.st_ctim)};
}

/* SQLite sets the log's owner whenever root opens it, which counts as a change. */
static SealedFile stamp_of_log(const char *database)
{
    Path path;
    SealedFile stamp = stamp_of(with_suffix(&path, database, LOG_SUFFIX));
    stamp.changed_ns = 0;
    return stamp;
}

static bool is_same(const SealedFile *one, const SealedFile *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

/* Empty if the kernel does not tell. */
static const char *boot_id(void)
{
    static char id[sizeof((Seal){0}.boot_id)];
    AUTO_CLOSE int fd = id[0] ? -1 : open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, id, sizeof id - 1) < 0)
        id[0] = '\0';
    return id;
}

/* It has no boot if the database is to have no seal. */
Seal seal_look(const char *database)
{
    Seal seal = {.database = stamp_of(database)};
    struct timespec now;
    if (seal.database.size < SEALED_SIZE_MIN || clock_gettime(CLOCK_BOOTTIME, &now) < 0)
        return seal;
    seal.log = stamp_of_log(database);
    seal.checked_ms = nanoseconds_of(now) / 1000000;
    memcpy(seal.boot_id, boot_id(), sizeof seal.boot_id);
    return seal;
}

static bool agrees(const Seal *seal, const Seal *now)
{
    return now->boot_id[0] && memcmp(seal->boot_id, now->boot_id, sizeof now->boot_id) == 0 &&
           seal->checked_ms <= now->checked_ms && seal->checked_ms > now->checked_ms - SEAL_AGE_MAX_MS &&
           is_same(&seal->database, &now->database) && is_same(&seal->log, &now->log);
}

bool seal_holds(const char *database, Seal *ret_seal)
{
    Path path;
    Seal now = seal_look(database), seal;
    AUTO_CLOSE int fd =
        now.boot_id[0] ? open(with_suffix(&path, database, SEAL_SUFFIX), O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
                       : -1;
    if (fd < 0 || read(fd, &seal, sizeof seal) != sizeof seal || !agrees(&seal, &now))
        return false;
    *ret_seal = seal;
    return true;
}

static bool set_back(const char *path, const SealedFile *stamp)
{
    int64_t earlier = stamp->modified_ns - 1;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {.tv_sec = earlier / BILLION, .tv_nsec = earlier % BILLION}};
    return stamp->inode == 0 || utimensat(AT_FDCWD, path, times, 0) == 0;
}

/* `earlier` has the stamps that are set back already. */
static void store(const char *database, Seal seal, const Seal *earlier)
{
    Path path;
    bool is_database_new = !is_same(&seal.database, &earlier->database);
    bool is_log_new = !is_same(&seal.log, &earlier->log);
    if (!seal.boot_id[0] || (!is_database_new && !is_log_new) ||
        (is_database_new && !set_back(database, &seal.database)) ||
        (is_log_new && !set_back(with_suffix(&path, database, LOG_SUFFIX), &seal.log)))
        return;
    if (is_database_new)
        seal.database = stamp_of(database);
    if (is_log_new)
        seal.log = stamp_of_log(database);
    AUTO_CLOSE int fd =
        open(with_suffix(&path, database, SEAL_SUFFIX), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && write(fd, &seal, sizeof seal) != sizeof seal)
        unlink(path.text);
}

void seal_set(const char *database, const Seal *before)
{
    Seal now = seal_look(database);
    if (agrees(before, &now))
        store(database, *before, &(Seal){0});
}

void seal_renew(const char *database, const Seal *held)
{
    Seal seal = seal_look(database);
    seal.checked_ms = held->checked_ms;
    if (seal.database.inode == held->database.inode)
        store(database, seal, held);
}
