#include "apply/rehearsal/log_drain.h"

#include "apply/rehearsal/relay.h"
#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define JOURNAL_FOLDER "/run/systemd/journal"
#define JOURNAL_STREAMS JOURNAL_FOLDER "/stdout"

__attribute__((noreturn)) static void drain(int fd)
{
    char bytes[4 * KIB];
    while (read(fd, bytes, sizeof bytes) > 0)
        continue;
    _exit(0);
}

/* It keeps no descriptor but these two. A `streams` that does not listen is passed over. */
__attribute__((noreturn)) static void drain_main(int datagrams, int streams, bool has_streams)
{
    if (setsid() < 0 || dup2(datagrams, 0) < 0 || dup2(streams, 1) < 0 || fd_close_from(2) < 0)
        _exit(1);
    struct pollfd watched[] = {{.fd = 0, .events = POLLIN}, {.fd = has_streams ? 1 : -1, .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) > 0) {
        char byte;
        if (watched[0].revents)
            recv(0, &byte, 1, MSG_DONTWAIT);
        AUTO_CLOSE int client = watched[1].revents ? accept4(1, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (client >= 0 && fork() == 0)
            drain(client);
    }
    _exit(1);
}

int log_drain_start(Run *run, Map *made)
{
    if (!io_is_directory("/run/systemd/system"))
        return 0;
    AUTO_CLOSE int datagrams = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    AUTO_CLOSE int streams = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (datagrams < 0 || streams < 0)
        return error_errno(run, errno, "cannot make a socket");
    TRY(relay_bind(run, datagrams, (RelaySocket){.path = LOG_DRAIN_SYSLOG, .mode = 0666}));
    bool has_streams = access(JOURNAL_FOLDER, W_OK) == 0;
    if (has_streams) {
        TRY(relay_bind(run, streams, (RelaySocket){.path = JOURNAL_STREAMS, .mode = 0666}));
        map_set(run, made, STR(JOURNAL_STREAMS), NULL);
        if (listen(streams, SOMAXCONN) < 0)
            return error_errno(run, errno, "cannot listen at '%s'", JOURNAL_STREAMS);
    }
    pid_t pid = fork();
    if (pid == 0)
        drain_main(datagrams, streams, has_streams);
    return pid < 0 ? error_errno(run, errno, "cannot start a process") : 0;
}
