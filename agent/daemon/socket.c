#include "daemon/socket.h"
#include "base/io.h"
#include "base/path.h"
#include "ipc/channel.h"
#include "sys/accounts.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define ALL_RIGHTS (RIGHT_READ | RIGHT_APPLY)

static int make_socket(Run *run, const char *path, int flags, struct sockaddr_un *ret_address)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t size = strlen(path) + 1;
    if (size > sizeof address.sun_path)
        return error_set(run, NO_POS, "socket.path is longer than the %zu bytes that Linux allows: '%s'",
                         sizeof address.sun_path - 1, path);
    memcpy(address.sun_path, path, size);
    *ret_address = address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    return fd < 0 ? error_errno(run, errno, "cannot make a socket") : fd;
}

static int remove_stale(Run *run, const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_set(run, NO_POS, "cannot listen on '%s': it exists, and is not a socket", path);
    struct sockaddr_un address;
    AUTO_CLOSE int probe = make_socket(run, path, SOCK_NONBLOCK, &address);
    TRY(probe);
    if (connect(probe, (struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN)
        return error_set(run, NO_POS, "cannot listen on '%s': another process is listening there", path);
    return unlink(path) == 0 ? 0 : error_errno(run, errno, "cannot replace '%s'", path);
}

static int bind_for_all(Run *run, int fd, const struct sockaddr_un *address)
{
    umask(022);
    TRY(io_make_directories(run, str_c(run, path_parent(str_from(address->sun_path))), 0755));
    umask(0111);
    if (bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_errno(run, errno, "cannot listen on '%s'", address->sun_path);
    return 0;
}

int socket_listen(Run *run, const char *path)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = make_socket(run, path, SOCK_NONBLOCK, &address);
    TRY(fd);
    TRY(remove_stale(run, path));
    mode_t usual = umask(0);
    int result = bind_for_all(run, fd, &address);
    umask(usual);
    return result < 0 ? -1 : fd_take(&fd);
}

/* The groups that the peer's process had when it connected. */
static bool peer_has_group(Run *run, int fd, const struct ucred *peer, gid_t gid)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    gid_t *groups = arena_alloc(run, size, 1);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == gid)
            return true;
    return peer->gid == gid;
}

int socket_peer_rights(Run *run, const SocketConfig *config, int fd)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return error_errno(run, errno, "cannot tell who is calling");
    if (peer.uid == 0 || peer.uid == geteuid())
        return ALL_RIGHTS;

    /* A name that has no account allows nobody. It may be made later, by a class. */
    id_t id;
    accounts_forget();
    FOR_EACH (name, &config->allow_users)
        if (accounts_uid(run, *name, &id) == 0 && id == peer.uid)
            return ALL_RIGHTS;
    FOR_EACH (name, &config->allow_groups)
        if (accounts_gid(run, *name, &id) == 0 && peer_has_group(run, fd, &peer, id))
            return ALL_RIGHTS;
    return error_set(run, NO_POS,
                     "permission denied: user %u is not authorised; see socket.allow_groups and "
                     "socket.allow_users in agent.conf",
                     peer.uid);
}

int socket_call(Run *run, const char *path, const json_t *message, int timeout_ms, json_t **ret_result)
{
    struct sockaddr_un address;
    CLEANUP(channel_close) Channel channel = {.fd = make_socket(run, path, 0, &address)};
    TRY(channel.fd);
    if (connect(channel.fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_errno(run, errno, "cannot reach the agent at '%s'", path);
    /* It may have refused us already, and that is the error to show. */
    if (channel_send(run, &channel, message) < 0 && run->error->errnum != EPIPE)
        return -1;

    json_auto_t *reply = NULL;
    int found = channel_wait(run, &channel, timeout_ms, &reply);
    if (found < 0)
        return error_wrap(run, NO_POS, "the agent at '%s'", path);
    if (found == 0)
        return error_set(run, NO_POS, "the agent at '%s' went away before it answered; see 'agent runs'",
                         path);
    json_t *result = json_object_get(reply, "result");
    if (!result || json_is_null(result))
        return error_set(run, NO_POS, "the agent refused: %s",
                         json_str(json_object_get(json_object_get(reply, "failure"), "message")).ptr);
    *ret_result = json_incref(result);
    return 0;
}
