#include "apply/rehearsal/relay.h"

#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel's limit for one message. */
#define PASSED_FDS_MAX 253

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = address_of(path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 ? fd_take(&fd) : -1;
}

bool relay_is_answered(const char *path)
{
    AUTO_CLOSE int fd = connect_to(path);
    return fd >= 0;
}

int relay_bind(Run *run, int fd, RelaySocket place)
{
    struct sockaddr_un address = address_of(place.path);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || chmod(place.path, place.mode) < 0)
        return error_errno(run, errno, "cannot listen at '%s'", place.path);
    return 0;
}

int relay_listen(Run *run, Relay *relay, RelaySocket place)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return error_errno(run, errno, "cannot make a socket");
    TRY(relay_bind(run, fd, place));
    if (listen(fd, SOMAXCONN) < 0)
        return error_errno(run, errno, "cannot listen at '%s'", place.path);
    vec_push(run, &relay->listeners, (RelayEnd){.path = place.path, .fd = fd_take(&fd)});
    return 0;
}

static void accept_clients(Run *run, Relay *relay)
{
    FOR_EACH (listener, &relay->listeners)
        for (int fd; (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
            vec_push(run, &relay->clients, (RelayEnd){.path = listener->path, .fd = fd});
}

int relay_await_client(Run *run, Relay *relay)
{
    for (;;) {
        AUTO_RUN Run scratch = {0};
        VEC(struct pollfd) watched = {0};
        accept_clients(run, relay);
        FOR_EACH (listener, &relay->listeners)
            vec_push(&scratch, &watched, (struct pollfd){.fd = listener->fd, .events = POLLIN});
        FOR_EACH (client, &relay->clients) {
            if (client->fd < 0)
                continue;
            char byte;
            ssize_t size = recv(client->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
            if (size > 0)
                return 0;
            if (size < 0 && errno == EAGAIN)
                vec_push(&scratch, &watched, (struct pollfd){.fd = client->fd, .events = POLLIN});
            else
                fd_close(&client->fd);
        }
        if (poll(watched.items, watched.count, -1) < 0 && errno != EINTR)
            return error_errno(run, errno, "cannot wait for a client");
    }
}

void relay_make_way(const Relay *relay)
{
    FOR_EACH (listener, &relay->listeners)
        unlink(listener->path);
}

/* Passes on one message, with the descriptors that it carries. False once either side has gone. */
static bool forward(int from, int to)
{
    char bytes[16 * KIB];
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(PASSED_FDS_MAX * sizeof(int))];
    } control = {.space = {0}};
    struct iovec data = {.iov_base = bytes, .iov_len = sizeof bytes};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(from, &message, 0);
    if (size <= 0)
        return false;
    data.iov_len = (size_t)size;
    bool is_sent = sendmsg(to, &message, MSG_NOSIGNAL) == size;
    for (size_t at = CMSG_LEN(0); message.msg_controllen && at < control.header.cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, control.space + at, sizeof fd);
        close(fd);
    }
    return is_sent;
}

/* Each direction has a process, so that neither can hold up the other. */
__attribute__((noreturn)) static void serve(const RelayEnd *client)
{
    struct ucred peer;
    if (getsockopt(client->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        setgid(peer.gid) < 0 || setuid(peer.uid) < 0)
        _exit(1);
    int server = connect_to(client->path);
    pid_t other = server < 0 ? -1 : fork();
    if (other < 0)
        _exit(1);
    int from = other ? client->fd : server, to = other ? server : client->fd;
    while (forward(from, to))
        continue;
    shutdown(to, SHUT_WR);
    _exit(0);
}

void relay_pass_on(Run *run, Relay *relay)
{
    accept_clients(run, relay);
    FOR_EACH (client, &relay->clients) {
        if (client->fd >= 0 && fork() == 0) {
            RelayEnd own = {.path = client->path, .fd = fd_take(&client->fd)};
            relay_turn_away(relay);
            serve(&own);
        }
        fd_close(&client->fd);
    }
}

void relay_turn_away(Relay *relay)
{
    FOR_EACH (client, &relay->clients)
        fd_close(&client->fd);
}
