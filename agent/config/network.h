/* An IP address or a range of them, as an allow-list names it. */
#pragma once

#include "base/run.h"

/* IPv4 is held in its IPv6-mapped form, which is how a dual-stack socket reports it. */
typedef struct Network {
    unsigned char address[16];
    unsigned prefix_bits;
} Network;

/* "192.0.2.7", "192.0.2.0/24", "fd00::1" or "fd00::/64". */
int network_parse(Run *run, const char *text, Network *ret_network);
bool network_contains(const Network *network, const Network *inner);
