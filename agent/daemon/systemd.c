#include "daemon/systemd.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_PASSED_FD 3

/* 0 if it is not set. */
static int64_t take_number(const char *variable)
{
    int64_t number = 0;
    bool valid = str_to_int(str_from(getenv(variable)), 10, &number);
    unsetenv(variable);
    return valid ? number : 0;
}

static int socket_option(int fd, int option)
{
    int value = 0;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) < 0 ? -1 : value;
}

static int take_socket(Run *run, Systemd *systemd)
{
    int64_t pid = take_number("LISTEN_PID"), count = take_number("LISTEN_FDS");
    unsetenv("LISTEN_FDNAMES");
    if (pid != getpid() || count == 0)
        return 0;
    /* Only a Unix socket says who its peers are. */
    int fd = FIRST_PASSED_FD;
    if (count != 1 || socket_option(fd, SO_DOMAIN) != AF_UNIX || socket_option(fd, SO_TYPE) != SOCK_STREAM ||
        socket_option(fd, SO_ACCEPTCONN) != 1)
        return error_set(run, NO_POS, "socket activation must pass one listening Unix stream socket");
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(run, errno, "cannot use the socket from systemd");
    systemd->listening_fd = fd;
    return 0;
}

static int take_address(Run *run, Systemd *systemd)
{
    Str path = str_copy(run, str_from(getenv("NOTIFY_SOCKET")));
    unsetenv("NOTIFY_SOCKET");
    if (path.len == 0)
        return 0;
    if (!strchr("/@", path.ptr[0]) || path.len >= sizeof systemd->address.sun_path)
        return error_set(run, NO_POS, "NOTIFY_SOCKET is not the address of a Unix socket: '%s'", path.ptr);

    systemd->address.sun_family = AF_UNIX;
    memcpy(systemd->address.sun_path, path.ptr, path.len);
    if (path.ptr[0] == '@')
        systemd->address.sun_path[0] = '\0';
    systemd->address_size = (unsigned)(offsetof(struct sockaddr_un, sun_path) + path.len);
    systemd->notify_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return systemd->notify_fd < 0 ? error_errno(run, errno, "cannot make a socket to notify systemd") : 0;
}

static int feed_watchdog(UNUSED Run *run, void *data)
{
    Systemd *systemd = data;
    systemd_notify(systemd, STR("WATCHDOG=1"));
    loop_after(&systemd->watchdog, systemd->watchdog_period_ms);
    return 0;
}

int systemd_open(Run *run, Systemd *systemd)
{
    *systemd = (Systemd){.listening_fd = -1, .notify_fd = -1, .watchdog = {feed_watchdog, systemd}};
    TRY(take_socket(run, systemd));
    TRY(take_address(run, systemd));
    int64_t pid = take_number("WATCHDOG_PID"), microseconds = take_number("WATCHDOG_USEC");
    if (microseconds > 0 && (pid == 0 || pid == getpid())) {
        systemd->watchdog_period_ms = MAX_OF(microseconds / 1000 / 2, 1);
        loop_after(&systemd->watchdog, 0);
    }
    return 0;
}

void systemd_close(Systemd *systemd)
{
    loop_cancel(&systemd->watchdog);
    fd_close(&systemd->listening_fd);
    fd_close(&systemd->notify_fd);
}

void systemd_notify(const Systemd *systemd, Str message)
{
    if (systemd->notify_fd >= 0)
        sendto(systemd->notify_fd, message.ptr, message.len, MSG_DONTWAIT | MSG_NOSIGNAL,
               (const struct sockaddr *)&systemd->address, systemd->address_size);
}
