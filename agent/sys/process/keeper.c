/* The keeper's side. It is forked from the agent and never execs. It blocks every signal and reads them from
 * a descriptor, starts a session of its own, becomes a subreaper, and loads its sandbox. Then, for each
 * request:
 *
 * 1. It starts the command, and answers with a LaunchResult.
 * 2. Until the command ends, it reaps children and answers the calls that the sandbox refuses.
 * 3. If the socket becomes readable first, the agent has asked for a stop or has died: it sends nothing else
 *    while a command runs. The whole tree then gets SIGTERM, and after a grace SIGKILL.
 * 4. It sends a KeeperReport.
 *
 * What must stay true:
 * - It has no child when it takes a request, so all that is below it belongs to one command. It therefore
 *   retires after a stop, and after a command that left something running.
 * - It signals a tree only while it has a command, whose pid is also the process group's. With 0 in its
 *   place, kill() would hit the keeper itself.
 * - A command that was not seen to end is reported as killed, never as a success.
 * - It leaves by _exit alone: the memory, buffers and exit handlers that it inherited are the agent's. */
#include "sys/process/keeper.h"

#include "base/clock.h"
#include "base/io.h"
#include "sys/process/tree.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a keeper and a launch call. A site's profile that refuses any of it is loaded by each command instead.
 */
#define KEEPER_CALLS                                                                                         \
    "brk clock_gettime clone close close_range dup2 dup3 fchdir fcntl fstat getdents64 getpgid getpgrp "     \
    "getpid "                                                                                                \
    "getppid getrandom ioctl kill lseek madvise mmap mremap munmap newfstatat open openat pipe2 poll ppoll " \
    "read recvfrom recvmsg rt_sigaction rt_sigprocmask sendto set_robust_list setgroups setresgid "          \
    "setresuid "                                                                                             \
    "setsid umask vfork wait4 write"

#define SOCKET_FD 3
#define LENT_FD 4
#define KILL_INTERVAL_MS 20

typedef struct Watch {
    pid_t agent;
    int signals, listener;
    int sandbox_errno;              /* Why the sandbox could not be loaded; or 0. */
    const Sandbox *command_sandbox; /* One that each command must load itself. */
    pid_t command;
    bool command_ended, has_children;
    KeeperReport report;
} Watch;

static void reap_children(Watch *watch)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == watch->command) {
            watch->report.status = status;
            watch->command_ended = true;
        }
    }
    watch->has_children = pid == 0;
}

/* A command that signals its parent means the agent. Other senders have reached the agent by themselves. */
static void take_signal(Watch *watch)
{
    struct signalfd_siginfo info;
    if (read(watch->signals, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCHLD)
        reap_children(watch);
    else if ((pid_t)info.ssi_pid == watch->command && getppid() == watch->agent)
        kill(watch->agent, (int)info.ssi_signo);
}

/* Handles one round of events. True if the agent has closed `socket`, which may be -1. */
static bool await_events(Watch *watch, int socket, int timeout_ms)
{
    struct pollfd fds[] = {{watch->signals, POLLIN}, {watch->listener, POLLIN}, {socket, POLLIN}};
    poll(fds, COUNT_OF(fds), timeout_ms);
    if (fds[0].revents)
        take_signal(watch);
    if (fds[1].revents & POLLIN)
        sandbox_answer(watch->listener, &watch->report.refused);
    return fds[2].revents != 0;
}

static void end_tree(Watch *watch)
{
    assert(watch->command > 0);
    tree_signal(SIGTERM);
    tree_signal(SIGCONT);
    int64_t deadline = clock_monotonic_ms() + SPAWN_GRACE_MS;
    while (watch->has_children && clock_monotonic_ms() < deadline)
        await_events(watch, -1, KILL_INTERVAL_MS);

    deadline += KEEPER_KILL_WAIT_MS;
    while (watch->has_children && clock_monotonic_ms() < deadline) {
        if (!watch->command_ended)
            kill(-watch->command, SIGKILL); /* This much works even without /proc. */
        tree_signal(SIGKILL);
        await_events(watch, -1, KILL_INTERVAL_MS);
    }
}

static void watch_command(Watch *watch, pid_t pid)
{
    watch->command = pid;
    watch->command_ended = false;
    watch->has_children = true;
    watch->report = (KeeperReport){.status = SIGKILL};

    bool stopped = false;
    while (!watch->command_ended && !stopped)
        stopped = await_events(watch, SOCKET_FD, -1);
    if (stopped)
        end_tree(watch);
    watch->report.retiring = stopped || watch->has_children;
    assert(watch->command_ended || (watch->report.status == SIGKILL && watch->report.retiring));
}

static bool receive_bytes(void *bytes, size_t size)
{
    return size == 0 || recv(SOCKET_FD, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static bool receive_header(KeeperRequest *ret_request, int ret_fds[KEEPER_FDS_MAX])
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(KEEPER_FDS_MAX * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){ret_request, sizeof *ret_request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(SOCKET_FD, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof *ret_request)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (!rights || (message.msg_flags & MSG_CTRUNC))
        return false;
    memcpy(ret_fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    return true;
}

static bool receive_launch(Run *run, Launch *ret_launch)
{
    KeeperRequest request;
    int fds[KEEPER_FDS_MAX] = {-1, -1, -1, -1};
    if (!receive_header(&request, fds))
        return false;
    gid_t *groups = NEW_ARRAY(run, gid_t, request.n_groups);
    char *text = NEW_ARRAY(run, char, request.text_size);
    if (!receive_bytes(groups, request.n_groups * sizeof(gid_t)) || !receive_bytes(text, request.text_size))
        return false;

    Launch launch = {.program = text,
                     .settings = request.settings,
                     .groups = {groups, request.n_groups},
                     .fds = {fds[0], fds[1], fds[2]},
                     .n_fds = 3,
                     .cwd_fd = fds[3],
                     .signals_are_reset = true};
    for (char *word = strchr(text, 0) + 1; word < text + request.text_size; word = strchr(word, 0) + 1) {
        TextList *list = launch.argv.count < request.n_arguments ? &launch.argv : &launch.environment;
        vec_push(run, list, word);
    }
    *ret_launch = launch;
    return true;
}

/* False when this keeper's work is over. */
static bool serve_request(Watch *watch)
{
    assert(!watch->has_children);
    AUTO_RUN Run run = {0};
    Launch launch;
    if (!receive_launch(&run, &launch))
        return false;

    launch.sandbox = watch->command_sandbox;
    LaunchResult result = {LAUNCH_SANDBOX, watch->sandbox_errno};
    if (!watch->sandbox_errno)
        result = launch_process(&run, &launch);
    for (size_t i = 0; i < launch.n_fds; i++)
        fd_close(&launch.fds[i]);
    fd_close(&launch.cwd_fd);
    send(SOCKET_FD, &result, sizeof result, MSG_NOSIGNAL);
    if (result.stage != LAUNCH_DONE)
        return true;

    watch_command(watch, result.pid);
    send(SOCKET_FD, &watch->report, sizeof watch->report, MSG_NOSIGNAL);
    return !watch->report.retiring;
}

/* It may outlive a killed agent by a moment, and must then hold only what it was lent. */
static int shed_descriptors(int socket, int lent)
{
    if (lent >= 0)
        TRY(lent = fcntl(lent, F_DUPFD, LENT_FD));
    TRY(dup2(socket, SOCKET_FD));
    int null = open("/dev/null", O_RDWR);
    TRY(null);
    for (int fd = 0; fd < SOCKET_FD; fd++)
        TRY(dup2(null, fd));
    TRY(dup2(lent >= 0 ? lent : STDIN_FILENO, LENT_FD));
    return fd_close_from(LENT_FD + 1);
}

void keeper_main(int socket, int lent_fd, const Sandbox *sandbox)
{
    Watch watch = {.agent = getppid(), .listener = -1};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    launch_reset_signals();
    setsid();
    prctl(PR_SET_NAME, "step-keeper");
    if (shed_descriptors(socket, lent_fd) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0 ||
        (watch.signals = signalfd(-1, &all, SFD_CLOEXEC)) < 0)
        _exit(1);

    if (sandbox && sandbox_refuses_any(sandbox, KEEPER_CALLS))
        watch.command_sandbox = sandbox;
    else if (sandbox && sandbox_load_watched(sandbox, &watch.listener) < 0)
        watch.sandbox_errno = errno;

    while (serve_request(&watch))
        continue;
    _exit(0);
}
