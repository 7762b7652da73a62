/* A group outlasts its processes, so someone must remove it. That is its maker; or, if the maker is killed, a
 * warden in a session of its own; or, if both are, the next maker, who knows it by its free lock.
 *
 * The hierarchy is only used where the host has mounted it. To mount it anew from the host's namespace would
 * reset its options for the whole machine. */
#include "apply/rehearsal/cgroup.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/lifeline.h"
#include "types/mount/mountinfo.h"
#include "types/service/patience.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME_PREFIX "agent-rehearsal-"
#define LIST_SIZE_MAX (16 * MIB)
/* A process counts as a member for a moment after it has been waited for. */
#define REMOVAL_PATIENCE_MS 30000

static int find_own_folder(Run *run, const char **ret_folder)
{
    Str groups, line;
    MountTable mounts;
    TRY(io_read_file(run, "/proc/self/cgroup", LIST_SIZE_MAX, &groups));
    TRY(mountinfo_read(run, &mounts));
    while (str_next_line(&groups, &line)) {
        if (!str_starts_with(line, STR("0::")))
            continue;
        Str own = str_skip(line, strlen("0::"));
        FOR_EACH (mount, &mounts) {
            if (!str_is(mount->type, "cgroup2") || !path_is_within(own, mount->root) ||
                mountinfo_holder(&mounts, mount->point, NULL) != mount)
                continue;
            Str folder =
                str_format(run, "%.*s/%.*s", STR_ARG(mount->point), STR_ARG(str_skip(own, mount->root.len)));
            *ret_folder = str_c(run, path_normalize(run, folder));
            return 0;
        }
    }
    return error_set(run, NO_POS,
                     "this host has not mounted cgroup v2, and cgroup v1 cannot be shared safely");
}

static void kill_members(Run *run, const char *group)
{
    Str members, word;
    int64_t pid;
    if (io_read_file(run, path_join(run, group, "cgroup.procs"), LIST_SIZE_MAX, &members) < 0)
        return;
    /* One that our PID namespace does not see is listed as 0. */
    while (str_next_word(&members, &word))
        if (str_to_int(word, 10, &pid) && pid > 0)
            kill((pid_t)pid, SIGKILL);
}

static bool try_removal(const char *group)
{
    if (rmdir(group) == 0 || errno == ENOENT)
        return true;
    AUTO_RUN Run scratch = {0};
    StrList names = {0};
    kill_members(&scratch, group);
    io_list_directory(&scratch, AT_FDCWD, group, &names);
    FOR_EACH (name, &names) {
        const char *child = path_join(&scratch, group, str_c(&scratch, *name));
        if (io_is_directory(child))
            try_removal(child);
    }
    return rmdir(group) == 0 || errno == ENOENT;
}

static bool remove_group(const char *group)
{
    for (Patience patience = patience_begin(REMOVAL_PATIENCE_MS); !try_removal(group);)
        if (errno != EBUSY || !patience_pause(&patience))
            return false;
    return true;
}

/* -1 with errno on failure. */
static int open_locked(const char *group, int operation)
{
    AUTO_CLOSE int fd = open(group, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, operation) == 0 ? fd_take(&fd) : -1;
}

static int sweep(Run *run, const char *folder)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    FOR_EACH (name, &names) {
        if (!str_starts_with(*name, STR(NAME_PREFIX)))
            continue;
        const char *group = path_join(run, folder, str_c(run, *name));
        AUTO_CLOSE int unused = open_locked(group, LOCK_EX | LOCK_NB);
        if (unused >= 0)
            remove_group(group);
    }
    return 0;
}

/* Anyone can lock a folder that they can read, so no lock is waited for. A sweep by another rehearsal may
 * therefore take a new group before it is locked, and then another is made. */
static int make_locked(Run *run, const char *folder, ViewCgroup *cgroup)
{
    for (;;) {
        char *path = (char *)path_join(run, folder, NAME_PREFIX "XXXXXX");
        if (!mkdtemp(path))
            return error_errno(run, errno, "cannot make a cgroup in '%s'", folder);
        AUTO_CLOSE int fd = open_locked(path, LOCK_EX | LOCK_NB);
        if (fd < 0 && errno != ENOENT && errno != EWOULDBLOCK) {
            error_errno(run, errno, "cannot lock the cgroup '%s'", path);
            rmdir(path);
            return -1;
        }
        /* Services that do not run as root read their own limits. */
        if (fd >= 0 && chmod(path, 0755) == 0) {
            *cgroup = (ViewCgroup){.path = path, .fd = fd_take(&fd), .lifeline = -1};
            return 0;
        }
    }
}

__attribute__((noreturn)) static void warden_main(const char *group, int lifeline)
{
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        sigaction(ignored[i], &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    setsid();
    char nothing;
    if (dup2(lifeline, STDIN_FILENO) < 0 || fd_close_from(STDOUT_FILENO) < 0 ||
        TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1)) != 0)
        _exit(1);
    _exit(!remove_group(group));
}

static int start_warden(Run *run, ViewCgroup *cgroup)
{
    AUTO_CLOSE int watched = -1;
    TRY(lifeline_make(run, &watched, &cgroup->lifeline));
    if ((cgroup->warden = fork()) == 0)
        warden_main(cgroup->path, watched);
    return cgroup->warden < 0 ? error_errno(run, errno, "cannot start a process") : 0;
}

int cgroup_make(Run *run, ViewCgroup *ret_cgroup)
{
    const char *folder;
    ViewCgroup cgroup;
    TRY(find_own_folder(run, &folder));
    TRY(sweep(run, folder));
    TRY(make_locked(run, folder, &cgroup));
    if (start_warden(run, &cgroup) < 0) {
        cgroup_remove(run, &cgroup);
        return -1;
    }
    *ret_cgroup = cgroup;
    return 0;
}

int cgroup_join(Run *run, ViewCgroup *cgroup)
{
    AUTO_CLOSE int members = openat(cgroup->fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    fd_close(&cgroup->fd);
    fd_close(&cgroup->lifeline);
    if (members < 0 || write(members, "0", 1) < 0)
        return error_errno(run, errno, "cannot move into the cgroup '%s'", cgroup->path);
    return unshare(CLONE_NEWCGROUP) < 0 ? error_errno(run, errno, "cannot make a cgroup namespace") : 0;
}

void cgroup_remove(Run *run, ViewCgroup *cgroup)
{
    if (!cgroup->path)
        return;
    if (!remove_group(cgroup->path))
        log_warning(run, "cannot remove the cgroup '%s': %m", cgroup->path);
    if (cgroup->warden > 0 && kill(cgroup->warden, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(cgroup->warden, NULL, 0));
    fd_close(&cgroup->fd);
    fd_close(&cgroup->lifeline);
    cgroup->path = NULL;
}
