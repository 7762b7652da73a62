/* Holds the place of a server that is started only once a client speaks to it, and that makes its own
 * sockets. The clients that came too early are then passed on to it. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

typedef struct RelaySocket {
    const char *path; /* Of a Unix stream socket. */
    mode_t mode;
} RelaySocket;

typedef struct RelayEnd {
    const char *path;
    int fd;
} RelayEnd;

typedef struct Relay {
    VEC(RelayEnd) listeners, clients;
} Relay;

/* Nothing may be at the path yet. */
int relay_listen(Run *run, Relay *relay, RelaySocket place);
/* Returns once a client has sent something. One that only connects and leaves does not count. */
int relay_await_client(Run *run, Relay *relay);
/* Removes the sockets' names, for the server to take. */
void relay_make_way(const Relay *relay);
/* Connects each waiting client to the server, as that client's user, in a process of its own. */
void relay_pass_on(Run *run, Relay *relay);
/* Hangs up on each waiting client. */
void relay_turn_away(Relay *relay);
/* Whether a server listens there. */
bool relay_is_answered(const char *path);

/* Gives any Unix socket its path and mode. */
int relay_bind(Run *run, int fd, RelaySocket place);
