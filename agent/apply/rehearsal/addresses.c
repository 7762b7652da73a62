#include "apply/rehearsal/addresses.h"

#include "base/io.h"
#include "base/log.h"
#include "types/service/patience.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define READY_PATIENCE_MS 5000

int addresses_list(Run *run, IpAddressList *ret_addresses)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return error_errno(run, errno, "cannot list this host's addresses");
    IpAddressList addresses = {0};
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        IpAddress address = {0};
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family != AF_INET && family != AF_INET6)
            continue;
        memcpy(&address, entry->ifa_addr, family == AF_INET ? sizeof address.v4 : sizeof address.v6);
        if (family == AF_INET ? ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET
                              : !IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr) && !address.v6.sin6_scope_id)
            vec_push(run, &addresses, address);
    }
    freeifaddrs(entries);
    *ret_addresses = addresses;
    return 0;
}

/* A loopback answers for the whole of an address's subnet, so that is narrowed to the address itself. */
static int add_v4(const IpAddress *address, unsigned number)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_addr = address->any};
    snprintf(request.ifr_name, sizeof request.ifr_name, "lo:%u", number);
    if (fd < 0 || ioctl(fd, SIOCSIFADDR, &request) < 0)
        return -1;
    request.ifr_netmask = (IpAddress){.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = UINT32_MAX}}.any;
    return ioctl(fd, SIOCSIFNETMASK, &request);
}

static int add_v6(const IpAddress *address)
{
    AUTO_CLOSE int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct in6_ifreq request = {
        .ifr6_addr = address->v6.sin6_addr, .ifr6_prefixlen = 128, .ifr6_ifindex = (int)if_nametoindex("lo")};
    if (fd < 0 || ioctl(fd, SIOCSIFADDR, &request) < 0)
        return -1;
    /* The kernel holds a new address back for a moment, even on a loopback. */
    for (Patience patience = patience_begin(READY_PATIENCE_MS);
         bind(fd, &address->any, sizeof address->v6) < 0;)
        if (errno != EADDRNOTAVAIL || !patience_pause(&patience))
            return -1;
    return 0;
}

int addresses_raise_loopback(Run *run, const IpAddressList *addresses)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
        return error_errno(run, errno, "cannot bring up the view's loopback");
    unsigned number = 0;
    FOR_EACH (address, addresses) {
        bool is_v4 = address->any.sa_family == AF_INET;
        char text[INET6_ADDRSTRLEN] = "";
        inet_ntop(address->any.sa_family,
                  is_v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, text, sizeof text);
        /* A host may have one address on several interfaces. */
        if ((is_v4 ? add_v4(address, number++) : add_v6(address)) < 0 && errno != EEXIST)
            log_warning(run, "the view lacks this host's address %s: %s", text, strerror(errno));
    }
    return 0;
}
