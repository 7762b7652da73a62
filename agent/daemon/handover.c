/* A restart in the midst of a run. systemd takes the unit for stopped once its main process has ended, and
 * with KillMode=process it leaves the others alone. So:
 *
 * 1. The old daemon forks, and its main process ends. The fork goes on with the same worker, children and
 *    connections, and listens on a socket in the state's folder.
 * 2. The new daemon reads agent.conf, finds that socket, tells systemd that it is ready, and waits. The step
 *    that asked for the restart ends, or fails if the new daemon did not get so far. If systemd has given
 *    it a listening socket, the old daemon gets that to answer on, since the socket unit may be new too.
 * 3. When the run has ended and is reported, the old daemon gives up the state. It sends the new one its
 *    listening socket and the clients that wait for queued requests, and ends.
 *
 * What must stay true:
 * - One daemon at a time has the state open to change it, so a run never sees it migrated.
 * - The socket listens from before the main process ends until after the daemon's lock is given up.
 * - The two may be of different releases. A message is a request's number with one descriptor. */
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "daemon/parts.h"
#include "state/lock.h"
#include "state/requests/outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_NAME "handover.sock"
/* In place of a request's number. */
#define LISTENING_SOCKET 0
#define SUBJECT "the previous agent"

/* After the run: the time for its report to be delivered, and for the new daemon to appear. */
#define LINGER_MS_MAX 5000
/* A messenger does not say when it has answered a caller. */
#define LINGER_MS_FOR_MESSENGER 500
/* For those that have just connected to be answered. */
#define LINGER_MS_FOR_CLIENTS 1000
#define LINGER_LOOK_INTERVAL_MS 10

typedef int SocketCall(int fd, const struct sockaddr *address, socklen_t size);

static int bind_anew(int fd, const struct sockaddr *address, socklen_t size)
{
    unlink(((const struct sockaddr_un *)address)->sun_path);
    return bind(fd, address, size) < 0 ? -1 : listen(fd, SOMAXCONN);
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t size)
{
    return connect(fd, address, size);
}

/* By way of the folder's descriptor, since its path may be too long for an address. -1 with errno. */
static int open_socket(const Config *config, SocketCall *call)
{
    AUTO_CLOSE int folder = open(config->paths.state, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd < 0 || call(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : fd_take(&fd);
}

/* Closes a connection to another user. The socket's mode and its folder need not keep them away. */
static int keep_if_trusted(int connection)
{
    struct ucred peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        fd_close(&connection);
    return connection;
}

typedef struct Parcel {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    int64_t request;
    struct iovec content;
    struct msghdr message;
} Parcel;

static void parcel_init(Parcel *parcel, int64_t request)
{
    *parcel = (Parcel){.request = request,
                       .content = {.iov_base = &parcel->request, .iov_len = sizeof parcel->request},
                       .message = {.msg_iov = &parcel->content,
                                   .msg_iovlen = 1,
                                   .msg_control = parcel->control,
                                   .msg_controllen = sizeof parcel->control}};
}

static bool send_parcel(int peer_fd, int fd, int64_t request)
{
    Parcel parcel;
    parcel_init(&parcel, request);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.message);
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    return sendmsg(peer_fd, &parcel.message, MSG_NOSIGNAL) >= 0;
}

/* False if the peer has gone. Gives -1 for a descriptor that was lost on the way. */
static bool receive_parcel(int peer_fd, int *ret_fd, int64_t *ret_request)
{
    Parcel parcel;
    parcel_init(&parcel, 0);
    ssize_t size = recvmsg(peer_fd, &parcel.message, MSG_CMSG_CLOEXEC);
    /* A peer that has left ours unread is reported first, ahead of what it had sent. */
    if (size < 0 && errno == ECONNRESET)
        size = recvmsg(peer_fd, &parcel.message, MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.message);
    *ret_fd = -1;
    if (rights)
        memcpy(ret_fd, CMSG_DATA(rights), sizeof *ret_fd);
    *ret_request = parcel.request;
    return true;
}

/* The old daemon's side. */

/* One at a time: a successor may itself be restarted. */
static int on_successor(UNUSED Run *run, void *data)
{
    Supervisor *supervisor = data;
    Handover *handover = &supervisor->handover;
    AUTO_CLOSE int fd = -1;
    if (handover->successor_fd < 0) {
        handover->successor_fd = keep_if_trusted(accept4(handover->offer_fd, NULL, NULL, SOCK_CLOEXEC));
        struct timeval patience = {.tv_sec = LINGER_MS_MAX / 1000};
        setsockopt(handover->successor_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    } else if (!receive_parcel(handover->successor_fd, &fd, &(int64_t){0})) {
        fd_close(&handover->successor_fd);
    } else if (!supervisor->clients.socket_path) {
        dup3(fd, supervisor->clients.listening_fd, O_CLOEXEC);
    }
    loop_watch(&handover->event, handover->successor_fd < 0 ? handover->offer_fd : handover->successor_fd,
               POLLIN);
    return 0;
}

static int go_on_in_fork(Run *run, Supervisor *supervisor)
{
    AUTO_CLOSE int fd = open_socket(supervisor->config, bind_anew);
    if (fd < 0)
        return error_errno(run, errno, "cannot listen on " SOCKET_NAME " in '%s'",
                           supervisor->config->paths.state);
    state_disconnect(supervisor->state);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start a process");
    if (pid > 0)
        _exit(0);

    supervisor->handover.event = (Event){.callback = on_successor, .data = supervisor};
    loop_watch(&supervisor->handover.event, fd, POLLIN);
    supervisor->handover.offer_fd = fd_take(&fd);
    systemd_close(&supervisor->systemd);
    /* A lock is not inherited, and closing any descriptor of its file would drop it. */
    fd_close(&supervisor->lock_fd);
    return lock_take(run, supervisor->config, LOCK_DAEMON, true, &supervisor->lock_fd) < 0 ? -1 : 0;
}

int handover_begin(Run *run, Supervisor *supervisor, StopKind kind)
{
    Handover *handover = &supervisor->handover;
    /* We have not taken over yet. The one that has the run makes its offer to the next. */
    if (!supervisor->state) {
        loop_cancel(&handover->event);
        fd_close(&handover->awaited_fd);
        return 0;
    }
    handover->expects_successor = kind == STOP_FOR_RESTART;
    if (supervisor->runner.worker.pid)
        log_notice(run, "%s once the run has ended", handover->expects_successor ? "Restarting" : "Stopping");
    return go_on_in_fork(run, supervisor);
}

void handover_note_end(Supervisor *supervisor, const QueueEntry *entry)
{
    snprintf(supervisor->handover.transport, sizeof supervisor->handover.transport, "%s",
             entry->delivery.transport);
}

static bool is_reported(Run *run, const Supervisor *supervisor, int64_t lingered_ms)
{
    const char *transport = supervisor->handover.transport;
    if (!transport[0] || strcmp(transport, TRANSPORT_SOCKET) == 0)
        return true;
    return lingered_ms >= LINGER_MS_FOR_MESSENGER &&
           outbox_next(run, supervisor->state, transport, 0, &(Letter){0}) <= 0;
}

static int look_again(UNUSED Run *run, UNUSED void *data)
{
    return 0;
}

bool handover_lingers(Run *run, Supervisor *supervisor)
{
    Handover *handover = &supervisor->handover;
    if (handover->offer_fd < 0)
        return false;
    if (!handover->run_ended_ms) {
        handover->run_ended_ms = clock_monotonic_ms();
        handover->next_look = (Event){.callback = look_again};
        clients_stop_accepting(supervisor);
    }
    int64_t lingered_ms = clock_monotonic_ms() - handover->run_ended_ms;
    bool lacks_successor = handover->expects_successor && handover->successor_fd < 0;
    loop_after(&handover->next_look, LINGER_LOOK_INTERVAL_MS);
    if (lingered_ms < LINGER_MS_FOR_CLIENTS && clients_are_talking(supervisor))
        return true;
    return lingered_ms < LINGER_MS_MAX && (lacks_successor || !is_reported(run, supervisor, lingered_ms));
}

bool handover_pass_client(Supervisor *supervisor, int fd, int64_t request)
{
    Handover *handover = &supervisor->handover;
    if (handover->successor_fd >= 0 && !send_parcel(handover->successor_fd, fd, request))
        fd_close(&handover->successor_fd);
    return handover->successor_fd >= 0;
}

bool handover_pass_listening_socket(Supervisor *supervisor, int fd)
{
    return handover_pass_client(supervisor, fd, LISTENING_SOCKET);
}

/* The new daemon's side. */

static int on_parcel(Run *run, void *data)
{
    Supervisor *supervisor = data;
    Handover *handover = &supervisor->handover;
    int fd;
    int64_t request;
    if (!receive_parcel(handover->awaited_fd, &fd, &request)) {
        loop_cancel(&handover->event);
        fd_close(&handover->awaited_fd);
        supervisor_set_waiting(supervisor, SUBJECT, NULL);
        return 0;
    }
    if (fd < 0)
        return error_set(run, NO_POS, "a client of " SUBJECT " was lost on the way");
    if (request == LISTENING_SOCKET)
        return clients_adopt_socket(run, supervisor, fd);
    return clients_adopt(run, supervisor, fd, request);
}

bool handover_await(Supervisor *supervisor)
{
    Handover *handover = &supervisor->handover;
    /* One that is started by hand is no successor, and must not take the service's place. */
    if (getppid() == 1)
        handover->awaited_fd = keep_if_trusted(open_socket(supervisor->config, connect_to));
    if (handover->awaited_fd < 0)
        return false;
    if (supervisor->systemd.listening_fd >= 0)
        send_parcel(handover->awaited_fd, supervisor->systemd.listening_fd, LISTENING_SOCKET);
    handover->event = (Event){.callback = on_parcel, .data = supervisor};
    loop_watch(&handover->event, handover->awaited_fd, POLLIN);
    supervisor_set_waiting(supervisor, SUBJECT, "its run is under way");
    return true;
}

bool handover_is_awaited(const Supervisor *supervisor)
{
    return supervisor->handover.awaited_fd >= 0;
}

void handover_end(Run *run, Supervisor *supervisor)
{
    Handover *handover = &supervisor->handover;
    loop_cancel(&handover->event);
    loop_cancel(&handover->next_look);
    if (handover->offer_fd >= 0)
        unlink(path_join(run, supervisor->config->paths.state, SOCKET_NAME));
    fd_close(&handover->offer_fd);
    fd_close(&handover->successor_fd);
    fd_close(&handover->awaited_fd);
}
