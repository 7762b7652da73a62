#include "config/network.h"

#include <arpa/inet.h>

#define IPV4_BITS 32
#define IPV6_BITS 128

int network_parse(Run *run, const char *text, Network *ret_network)
{
    Str address, prefix;
    bool has_prefix = str_cut(str_from(text), STR("/"), &address, &prefix);
    bool is_ipv6 = str_contains(address, STR(":"));
    Network network = {.address = {[10] = 0xFF, [11] = 0xFF}};
    int64_t all_bits = is_ipv6 ? IPV6_BITS : IPV4_BITS, bits = all_bits;

    unsigned char *bytes = network.address + (IPV6_BITS - all_bits) / 8;
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, str_c(run, address), bytes) != 1 ||
        (has_prefix && (!str_to_int(prefix, 10, &bits) || bits < 0 || bits > all_bits)))
        return error_set(run, NO_POS, "'%s' is neither an IP address nor a range such as 192.0.2.0/24", text);
    network.prefix_bits = (unsigned)(IPV6_BITS - all_bits + bits);
    *ret_network = network;
    return 0;
}

bool network_contains(const Network *network, const Network *inner)
{
    for (unsigned bit = 0; bit < network->prefix_bits; bit++)
        if ((network->address[bit / 8] ^ inner->address[bit / 8]) & (0x80 >> (bit % 8)))
            return false;
    return inner->prefix_bits >= network->prefix_bits;
}
