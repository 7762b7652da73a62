/* The agent's Unix socket, from both ends. Anybody may connect; who may speak is decided by credentials. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* Makes the socket, in place of one that a dead agent left: a descriptor that does not block, or -1. */
int socket_listen(Run *run, const char *path);

typedef enum Right {
    RIGHT_READ = 1 << 0,  /* To learn how the host and its requests stand. */
    RIGHT_APPLY = 1 << 1, /* To have classes applied. */
} Right;

/* The peer's rights, by who the kernel says that it is. Root, our own user and those that `socket` in
 * agent.conf allows have them all. To have none is an error. */
int socket_peer_rights(Run *run, const SocketConfig *config, int fd);

/* Sends one message and waits for the reply, of which the caller owns the `result`. A refusal is an error,
 * and so is no daemon, with the errnum ENOENT or ECONNREFUSED. A negative timeout is none. */
int socket_call(Run *run, const char *path, const json_t *message, int timeout_ms, json_t **ret_result);
