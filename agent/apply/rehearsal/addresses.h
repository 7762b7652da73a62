/* The host's IP addresses, which the view has on its loopback, so that a service can listen on them. */
#pragma once

#include "base/run.h"

#include <netinet/in.h>

typedef union IpAddress {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} IpAddress;

typedef VEC(IpAddress) IpAddressList;

/* On the host. It leaves out those that every loopback has, and those that are only valid on one link. */
int addresses_list(Run *run, IpAddressList *ret_addresses);
/* In the view's new network. An address that cannot be added gives a warning. */
int addresses_raise_loopback(Run *run, const IpAddressList *addresses);
