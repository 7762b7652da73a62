/* The agent's side. A small table holds the keepers, one for each sandbox in use, since a sandbox that is
 * loaded cannot be taken off. The first command under a sandbox hires one, and later commands use it again.
 *
 * A keeper is busy from a launch that started its command until keeper_finish, and otherwise idle. There is
 * no message for a stop or a dismissal: the agent shuts its end of the socket, so its death has the same
 * effect.
 *
 * What must stay true:
 * - One command runs at a time. So no keeper is busy at a launch, and any may be retired to make room.
 * - A place is filled only when it is free, and freed only by closing the socket and reaping the keeper. A
 *   forked child, whose keepers they are not, just closes the sockets.
 * - Only the process that hired a keeper holds this end of its socket, or the keeper would miss its death.
 * - A request is sent again only if sending failed, when nothing can have started. A missing answer is an
 *   error, since the command may have run. */
#include "sys/process/keeper.h"

#include "base/buf.h"
#include "base/io.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A run seldom uses more sandboxes than this. One more takes the place of another's keeper. */
#define KEEPERS_MAX 4

struct Keeper {
    pid_t pid; /* 0 for a free place. */
    int socket;
    uint64_t sandbox_serial;
    pid_t command;
    bool busy;
};

static Keeper keepers[KEEPERS_MAX];
static int lent_fd = -1;

void keeper_lend(int fd)
{
    lent_fd = fd;
}

static void retire(Keeper *keeper)
{
    if (!keeper->pid)
        return;
    shutdown(keeper->socket, SHUT_RDWR);
    close(keeper->socket);
    launch_wait(keeper->pid);
    *keeper = (Keeper){0};
}

void keeper_dismiss_all(void)
{
    for (size_t i = 0; i < KEEPERS_MAX; i++)
        if (keepers[i].pid)
            shutdown(keepers[i].socket, SHUT_RDWR);
}

static void retire_all(UNUSED void *data)
{
    for (size_t i = 0; i < KEEPERS_MAX; i++)
        retire(&keepers[i]);
}

/* A forked child must neither use its parent's keepers, nor hide the parent's death from them. */
static void disown_all(void)
{
    for (size_t i = 0; i < KEEPERS_MAX; i++) {
        if (keepers[i].pid)
            close(keepers[i].socket);
        keepers[i] = (Keeper){0};
    }
}

static int hire(Run *run, const Sandbox *sandbox, Keeper *keeper)
{
    assert(!keeper->pid);
    static bool watching_forks;
    if (!watching_forks)
        watching_forks = pthread_atfork(NULL, NULL, disown_all) == 0;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start a process");
    if (pid == 0)
        keeper_main(theirs, lent_fd, sandbox);
    *keeper = (Keeper){.pid = pid, .socket = fd_take(&ours), .sandbox_serial = sandbox_serial(sandbox)};
    run_defer(run, retire_all, NULL);
    return 0;
}

/* The place that holds this sandbox's keeper; else a free one. */
static Keeper *find_place(const Sandbox *sandbox)
{
    Keeper *place = &keepers[0];
    for (Keeper *keeper = keepers; keeper < keepers + KEEPERS_MAX; keeper++) {
        if (keeper->pid && keeper->sandbox_serial == sandbox_serial(sandbox))
            return keeper;
        if (!keeper->pid)
            place = keeper;
    }
    retire(place);
    return place;
}

static void add_words(Buf *out, const TextList *words)
{
    FOR_EACH (word, words)
        buf_add(out, (Str){*word, strlen(*word) + 1});
}

static Str encode_request(Run *run, const Launch *launch)
{
    Buf text = {.run = run}, out = {.run = run};
    buf_add(&text, (Str){launch->program, strlen(launch->program) + 1});
    add_words(&text, &launch->argv);
    add_words(&text, &launch->environment);

    KeeperRequest request = {launch->settings, launch->groups.count, launch->argv.count, text.len};
    buf_add(&out, (Str){(const char *)&request, sizeof request});
    buf_add(&out, (Str){(const char *)launch->groups.items, launch->groups.count * sizeof(gid_t)});
    buf_add(&out, buf_str(&text));
    return buf_str(&out);
}

static int send_request(const Keeper *keeper, const Launch *launch)
{
    AUTO_RUN Run scratch = {0};
    Str bytes = encode_request(&scratch, launch);
    int fds[KEEPER_FDS_MAX] = {launch->fds[0], launch->fds[1], launch->fds[2], launch->cwd_fd};
    size_t fds_size = sizeof fds - (launch->cwd_fd < 0 ? sizeof(int) : 0);

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes.ptr, bytes.len},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_SPACE(fds_size)};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(fds_size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, fds_size);

    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(keeper->socket, &message, MSG_NOSIGNAL));
    while (sent >= 0 && (size_t)sent < bytes.len) {
        bytes = str_skip(bytes, (size_t)sent);
        sent = TEMP_FAILURE_RETRY(send(keeper->socket, bytes.ptr, bytes.len, MSG_NOSIGNAL));
    }
    return sent < 0 ? -1 : 0;
}

static int receive_answer(Run *run, Keeper *keeper, void *answer, size_t size)
{
    if (TEMP_FAILURE_RETRY(recv(keeper->socket, answer, size, MSG_WAITALL)) == (ssize_t)size)
        return 0;
    if (keeper->command)
        kill(-keeper->command, SIGKILL);
    retire(keeper);
    return error_set(run, NO_POS, "the process that watched it was killed, so its outcome is not known");
}

int keeper_launch(Run *run, const Launch *launch, Keeper **ret_keeper, LaunchResult *ret_result)
{
    for (size_t i = 0; i < KEEPERS_MAX; i++)
        assert(!keepers[i].busy);
    /* A request has room for no more. */
    assert(launch->n_fds == 3);

    Keeper *keeper = find_place(launch->sandbox);
    /* An idle keeper may have been killed. Nothing has started then, so a new one takes the request. */
    if (!keeper->pid || send_request(keeper, launch) < 0) {
        retire(keeper);
        TRY(hire(run, launch->sandbox, keeper));
        if (send_request(keeper, launch) < 0)
            return error_errno(run, errno, "cannot reach the process that starts commands");
    }
    keeper->command = 0;
    TRY(receive_answer(run, keeper, ret_result, sizeof *ret_result));
    keeper->command = ret_result->pid;
    keeper->busy = ret_result->stage == LAUNCH_DONE;
    *ret_keeper = keeper;
    return 0;
}

int keeper_fd(const Keeper *keeper)
{
    assert(keeper->busy);
    return keeper->socket;
}

void keeper_stop(Keeper *keeper)
{
    assert(keeper->busy);
    shutdown(keeper->socket, SHUT_WR);
}

int keeper_finish(Run *run, Keeper *keeper, KeeperReport *ret_report)
{
    assert(keeper->busy);
    keeper->busy = false;
    TRY(receive_answer(run, keeper, ret_report, sizeof *ret_report));
    if (ret_report->retiring)
        retire(keeper);
    return 0;
}
