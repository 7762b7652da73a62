#include "state/lock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/timings.h"
#include "sys/process/keeper.h"
#include "sys/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_STEPS "steps.lock"

int lock_make_private_folder(Run *run, const char *path)
{
    TRY(io_make_directories(run, path, 0700));
    TRY(trust_check(run, path));
    struct stat status;
    if (stat(path, &status) < 0)
        return error_errno(run, errno, "cannot examine '%s'", path);
    if ((status.st_mode & 077) == 0 || status.st_uid != geteuid())
        return 0;

    /* A folder with other things in it, such as /var/log, is not ours to close. Our files are private. */
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, path, &names));
    if (names.count == 0 && !(status.st_mode & S_ISVTX) && chmod(path, 0700) < 0)
        return error_errno(run, errno, "cannot make '%s' private", path);
    return 0;
}

/* These are POSIX locks, not flock(): a forked child does not share them, and they tell who has them. */
static struct flock whole_file(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

static pid_t lock_holder_of(int fd)
{
    struct flock lock = whole_file();
    if (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
        return 0;
    return lock.l_pid > 0 ? lock.l_pid : LOCK_HOLDER_UNKNOWN;
}

/* To close any descriptor of the run lock's file would end the lock, so its holder opens no second one. */
static struct {
    pid_t pid;
    int fd, takers;
} held;

static bool has_run_lock(void)
{
    return held.takers > 0 && held.pid == getpid();
}

pid_t lock_holder(Run *run, const Config *config, const char *name)
{
    if (has_run_lock() && str_is(str_from(name), LOCK_RUN))
        return 0;
    AUTO_CLOSE int fd = open(path_join(run, config->paths.state, name), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    return fd < 0 ? 0 : lock_holder_of(fd);
}

static int open_lock(Run *run, const Config *config, const char *name)
{
    TRY(lock_make_private_folder(run, config->paths.state));
    const char *path = path_join(run, config->paths.state, name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    return fd < 0 ? error_errno(run, errno, "cannot open the lock '%s'", path) : fd;
}

static int take(Run *run, int fd, const char *name, bool wait)
{
    struct flock lock = whole_file();
    if (fcntl(fd, wait ? F_SETLKW : F_SETLK, &lock) == 0)
        return 1;
    if (!wait && (errno == EAGAIN || errno == EACCES))
        return 0;
    return error_errno(run, errno, "cannot take the lock '%s'", name);
}

int lock_take(Run *run, const Config *config, const char *name, bool wait, int *ret_fd)
{
    AUTO_CLOSE int fd = open_lock(run, config, name);
    int taken = fd < 0 ? -1 : take(run, fd, name, wait);
    if (taken > 0)
        *ret_fd = fd_take(&fd);
    return taken;
}

/* A killed run loses the run lock at once, while its step is still being ended. What that step does last must
 * not come after the next run's changes. So the run's keepers share a second lock with it, by flock(). */
static int steps_fd = -1;

static int take_steps_lock(Run *run, const Config *config)
{
    if (steps_fd >= 0)
        return 0;
    AUTO_CLOSE int fd = open_lock(run, config, LOCK_STEPS);
    TRY(fd);
    if (flock(fd, LOCK_EX) < 0)
        return error_errno(run, errno, "cannot take the lock '%s'", LOCK_STEPS);
    steps_fd = fd_take(&fd);
    keeper_lend(steps_fd);
    return 0;
}

void lock_release_run(int *fd)
{
    if (*fd >= 0 && --held.takers > 0)
        *fd = -1;
    if (*fd >= 0 && steps_fd >= 0) {
        keeper_lend(-1);
        flock(steps_fd, LOCK_UN);
        fd_close(&steps_fd);
    }
    fd_close(fd);
}

int lock_take_run(Run *run, const Config *config, int *ret_fd)
{
    timings_start();
    SPAN_OF_PHASE(PHASE_LOCK);
    if (has_run_lock()) {
        held.takers++;
        *ret_fd = held.fd;
        return 0;
    }
    AUTO_CLOSE int fd = open_lock(run, config, LOCK_RUN);
    int taken = fd < 0 ? -1 : take(run, fd, LOCK_RUN, false);
    if (taken == 0) {
        log_notice(run, "Waiting for the run of process %d to end", lock_holder_of(fd));
        taken = take(run, fd, LOCK_RUN, true);
    }
    TRY(taken);
    TRY(take_steps_lock(run, config));
    /* The daemon learns of a run's start from this, and of its end from the closing of the file. */
    futimens(fd, NULL);
    held.pid = getpid();
    held.takers = 1;
    *ret_fd = held.fd = fd_take(&fd);
    return 0;
}
