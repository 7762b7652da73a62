/* The three things that systemd and a service say to each other: sockets, state and the watchdog. */
#pragma once

#include "daemon/loop.h"

#include <sys/un.h>

typedef struct Systemd {
    int listening_fd; /* From socket activation, or -1. The caller takes it. */
    int notify_fd;    /* Or -1. */
    struct sockaddr_un address;
    unsigned address_size;
    int64_t watchdog_period_ms;
    Event watchdog;
} Systemd;

/* Takes systemd's variables out of the environment, so that no step sees them, and starts feeding the
 * watchdog. */
int systemd_open(Run *run, Systemd *systemd);
void systemd_close(Systemd *systemd);
/* Sends lines such as "READY=1". It does nothing outside systemd. */
void systemd_notify(const Systemd *systemd, Str message);
