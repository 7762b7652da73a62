#include "sys/process/launch.h"

#include "base/io.h"
#include "sys/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* After vfork the child shares our memory, so all that it needs is made before, and it only calls the kernel.
 */
typedef struct Child {
    const Launch *launch;
    char **argv; /* With a free slot before it. */
    char **environment;
    int report_fd;
    pid_t parent;
} Child;

/* An ignored signal, such as our SIGPIPE, would stay ignored after exec. glibc's sigaction refuses the two
 * signals that it keeps for itself, which its posix_spawn leaves ignored, so the kernel is asked directly. */
void launch_reset_signals(void)
{
    static const struct sigaction by_default; /* All zero in the kernel's layout too. */
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, NSIG / CHAR_BIT);
}

/* Each descriptor first moves above the places to be filled, so that filling one cannot close another. */
static int place_descriptors(const Launch *launch, int *report_fd)
{
    int count = (int)launch->n_fds, above = count + 1;
    int report = fcntl(*report_fd, F_DUPFD_CLOEXEC, above);
    TRY(report);
    *report_fd = report;

    int moved[SPAWN_FDS_MAX];
    for (int i = 0; i < count; i++) {
        int fd = launch->fds[i] >= 0 ? launch->fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        TRY(fd);
        TRY(moved[i] = fcntl(fd, F_DUPFD_CLOEXEC, above));
    }
    for (int i = 0; i < count; i++)
        TRY(dup2(moved[i], i));
    TRY(dup3(report, count, O_CLOEXEC));
    *report_fd = count;
    return fd_close_from(above);
}

static int change_identity(const Launch *launch)
{
    const LaunchSettings *to = &launch->settings;
    if (to->sets_user)
        TRY(setgroups(launch->groups.count, launch->groups.items));
    if (to->sets_group)
        TRY(setresgid(to->gid, to->gid, to->gid));
    if (to->sets_user)
        TRY(setresuid(to->uid, to->uid, to->uid));
    return 0;
}

/* Returns only on failure, with errno set. */
static LaunchStage become_program(const Child *child, int *report_fd)
{
    const Launch *launch = child->launch;

    setsid();
    if (!launch->signals_are_reset)
        launch_reset_signals();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    umask(launch->settings.umask);
    if (launch->cwd_fd >= 0 && fchdir(launch->cwd_fd) < 0)
        return LAUNCH_DIRECTORY;
    if (place_descriptors(launch, report_fd) < 0)
        return LAUNCH_DESCRIPTORS;
    /* While still root, so that the filter needs no no_new_privs. */
    if (launch->sandbox && sandbox_load(launch->sandbox) < 0)
        return LAUNCH_SANDBOX;
    if (change_identity(launch) < 0)
        return LAUNCH_IDENTITY;
    /* After the change of user, which would clear it. */
    if (launch->dies_with_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != child->parent))
        return LAUNCH_FORK;

    execve(launch->program, child->argv, child->environment);
    if (errno == ENOEXEC) { /* A script with no #! line, which shells and Puppet give to /bin/sh. */
        child->argv[-1] = "/bin/sh";
        child->argv[0] = (char *)launch->program;
        execve(child->argv[-1], child->argv - 1, child->environment);
    }
    return LAUNCH_EXEC;
}

__attribute__((noreturn, noinline)) static void child_main(const Child *child)
{
    int report_fd = child->report_fd;
    LaunchResult failure = {.stage = become_program(child, &report_fd)};
    failure.errnum = errno;
    UNUSED ssize_t written = write(report_fd, &failure, sizeof failure);
    _exit(127);
}

/* vfork copies no page tables. A child that becomes another user gets memory of its own, since that user
 * could stop it while it still shared ours. */
__attribute__((noinline)) static pid_t start_child(const Child *child)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = child->launch->settings.sets_user ? fork() : vfork();
    if (pid == 0)
        child_main(child);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return pid;
}

static char **terminated_array(Run *run, const TextList *list)
{
    char **array = NEW_ARRAY(run, char *, list->count + 2) + 1;
    for (size_t i = 0; i < list->count; i++)
        array[i] = (char *)list->items[i];
    return array;
}

int launch_wait(pid_t pid)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

LaunchResult launch_process(Run *run, const Launch *launch)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return (LaunchResult){LAUNCH_FORK, errno};
    AUTO_CLOSE int reports = ends[0];
    Child child = {launch, terminated_array(run, &launch->argv), terminated_array(run, &launch->environment),
                   ends[1], getpid()};

    /* No handler of ours may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = start_child(&child);
    LaunchResult result = {LAUNCH_FORK, errno};
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0)
        return result;

    if (TEMP_FAILURE_RETRY(read(reports, &result, sizeof result)) != sizeof result)
        return (LaunchResult){.stage = LAUNCH_DONE, .pid = pid};
    launch_wait(pid);
    return result;
}
