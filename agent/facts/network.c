/* The host's names and addresses, from the kernel and from files: no name is ever resolved. */
#include "base/dialect.h"
#include "facts/core.h"

#include "base/buf.h"
#include "base/io.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NET_FOLDER "/sys/class/net"
#define MAC_SIZE 6
#define IPV4_LOOPBACK_NETWORK 127
#define IPV4_LINK_LOCAL_NETWORK 0xa9fe
#define IPV6_UNIQUE_LOCAL_MASK 0xfe
#define IPV6_UNIQUE_LOCAL 0xfc

typedef struct HostName {
    Str host, domain, fqdn;
} HostName;

/* The first name on the first line of /etc/hosts that lists the host. */
static Str canonical_name(Run *run, Str host)
{
    for (Str rest = fact_read(run, "/etc/hosts"), line; str_next_line(&rest, &line);) {
        Str address, first;
        str_cut(line, STR("#"), &line, &(Str){0});
        if (!str_next_word(&line, &address) || !str_next_word(&line, &first))
            continue;
        Str name = first;
        do {
            if (str_equal_fold(name, host))
                return first;
        } while (str_next_word(&line, &name));
    }
    return host;
}

static Str resolver_domain(Run *run)
{
    Str searched = STR("");
    for (Str rest = fact_read(run, "/etc/resolv.conf"), line, keyword, name; str_next_line(&rest, &line);) {
        if (!str_next_word(&line, &keyword) || !str_next_word(&line, &name) || str_is(name, "."))
            continue;
        if (str_is(keyword, "domain"))
            return name;
        if (str_is(keyword, "search") && searched.len == 0)
            searched = name;
    }
    return searched;
}

static HostName host_name(Run *run)
{
    char *text = NEW_ARRAY(run, char, HOST_NAME_MAX + 1);
    gethostname(text, HOST_NAME_MAX + 1);
    HostName name = {.fqdn = str_from(text)};
    if (str_cut(name.fqdn, STR("."), &name.host, &name.domain))
        return name;

    name.fqdn = canonical_name(run, name.host);
    if (str_starts_with(name.fqdn, str_concat(run, name.host, STR("."))))
        name.domain = str_skip(name.fqdn, name.host.len + 1);
    else
        name.domain = resolver_domain(run);
    if (str_equal(name.fqdn, name.host) && name.domain.len > 0)
        name.fqdn = str_format(run, "%.*s.%.*s", STR_ARG(name.host), STR_ARG(name.domain));
    return name;
}

Str facts_certname(Run *run, const FactsOptions *options)
{
    if (options->certname)
        return str_from(options->certname);
    HostName name = host_name(run);
    return str_lower(run, name.domain.len > 0
                              ? str_format(run, "%.*s.%.*s", STR_ARG(name.host), STR_ARG(name.domain))
                              : name.host);
}

void facts_resolve_host_name(const Gathering *gathering)
{
    HostName name = host_name(gathering->run);
    fact_set(gathering->run, gathering->facts, "hostname", NULL, fact_text(name.host));
    fact_set(gathering->run, gathering->facts, "domain", NULL, fact_text(name.domain));
    fact_set(gathering->run, gathering->facts, "fqdn", NULL, fact_text(name.fqdn));
}

/* An interface's addresses of one family. */
typedef struct Bindings {
    Array all;
    const Hash *main; /* The first that is not local to the host, the link or the site; or else the first. */
    bool main_is_public;
} Bindings;

typedef struct Interface {
    Bindings ipv4, ipv6;
    Str mac, scope6;
} Interface;

static Value address_text(Run *run, int family, const void *bytes)
{
    char *text = NEW_ARRAY(run, char, INET6_ADDRSTRLEN);
    return value_text(inet_ntop(family, bytes, text, INET6_ADDRSTRLEN));
}

static Hash *add_binding(Run *run, Bindings *bindings, int family, const void *address, const void *mask,
                         bool is_public)
{
    uint8_t network[sizeof(struct in6_addr)];
    for (size_t i = 0; i < (family == AF_INET ? sizeof(struct in_addr) : sizeof network); i++)
        network[i] = ((const uint8_t *)address)[i] & ((const uint8_t *)mask)[i];
    Hash *binding = NEW(run, Hash);
    hash_set_text(run, binding, "address", address_text(run, family, address));
    hash_set_text(run, binding, "netmask", address_text(run, family, mask));
    hash_set_text(run, binding, "network", address_text(run, family, network));
    vec_push(run, &bindings->all, value_hash(binding));
    if (!bindings->main || (is_public && !bindings->main_is_public)) {
        bindings->main = binding;
        bindings->main_is_public = is_public;
    }
    return binding;
}

static void add_ipv4(Run *run, Interface *interface, const struct ifaddrs *entry)
{
    const struct in_addr *address = &((const struct sockaddr_in *)entry->ifa_addr)->sin_addr;
    uint32_t number = ntohl(address->s_addr);
    add_binding(run, &interface->ipv4, AF_INET, address,
                &((const struct sockaddr_in *)entry->ifa_netmask)->sin_addr,
                number >> 24 != IPV4_LOOPBACK_NETWORK && number >> 16 != IPV4_LINK_LOCAL_NETWORK);
}

/* From each IPv6 address, as 32 digits and then its interface's name, to the array of its flags. */
static Map list_ipv6_flags(Run *run)
{
    /* By their bits, as Facter spells them. */
    static const char *const names[] = {"temporary",   "noad",       "optimistic", "dadfailed",
                                        "homeaddress", "deprecated", "tentative",  "permanent"};
    enum { ADDRESS, FLAGS = 4, NAME, COLUMNS };
    Map all = {0};
    for (Str rest = fact_read(run, "/proc/net/if_inet6"), line; str_next_line(&rest, &line);) {
        Str words[COLUMNS];
        size_t count = 0;
        int64_t bits;
        while (count < COLUMNS && str_next_word(&line, &words[count]))
            count++;
        if (count < COLUMNS || !str_to_int(words[FLAGS], 16, &bits))
            continue;
        Array *flags = NEW(run, Array);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (bits & (1 << i))
                vec_push(run, flags, value_text(names[i]));
        map_set(run, &all, str_concat(run, words[ADDRESS], words[NAME]), flags);
    }
    return all;
}

static Value flags_of(Run *run, const Map *all, const struct in6_addr *address, const char *interface)
{
    Buf key = {.run = run};
    for (size_t i = 0; i < sizeof address->s6_addr; i++)
        buf_add(&key, str_format(run, "%02x", address->s6_addr[i]));
    buf_add(&key, str_from(interface));
    return value_array(map_get(all, buf_str(&key)) ?: NEW(run, Array));
}

static void add_ipv6(Run *run, Interface *interface, const struct ifaddrs *entry, const Map *flags)
{
    const struct in6_addr *address = &((const struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr;
    bool is_host = IN6_IS_ADDR_LOOPBACK(address), is_link = IN6_IS_ADDR_LINKLOCAL(address);
    bool is_unique_local = (address->s6_addr[0] & IPV6_UNIQUE_LOCAL_MASK) == IPV6_UNIQUE_LOCAL;
    Hash *binding = add_binding(run, &interface->ipv6, AF_INET6, address,
                                &((const struct sockaddr_in6 *)entry->ifa_netmask)->sin6_addr,
                                !is_host && !is_link && !is_unique_local);
    const char *scope = is_host                          ? "host"
                        : is_link                        ? "link"
                        : IN6_IS_ADDR_SITELOCAL(address) ? "site"
                                                         : "global";
    if (interface->ipv6.main == binding)
        interface->scope6 = str_from(scope);
    if (!dialect_has(run, DIALECT_FACTS_OF_FACTER_4))
        return;
    hash_set_text(run, binding, "scope6", value_text(scope));
    hash_set_text(run, binding, "flags", flags_of(run, flags, address, entry->ifa_name));
}

static void add_mac(Run *run, Interface *interface, const struct sockaddr_ll *link)
{
    const unsigned char *mac = link->sll_addr;
    if (link->sll_halen == MAC_SIZE && memcmp(mac, (char[MAC_SIZE]){0}, MAC_SIZE) != 0)
        interface->mac =
            str_format(run, "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]);
}

/* From each name to its Interface. */
static Map list_interfaces(Run *run)
{
    Map interfaces = {0};
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return interfaces;
    Map flags = list_ipv6_flags(run);
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        Interface *interface = map_get(&interfaces, str_from(entry->ifa_name));
        if (!interface) {
            interface = NEW(run, Interface);
            map_set(run, &interfaces, str_copy(run, str_from(entry->ifa_name)), interface);
        }
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family == AF_PACKET)
            add_mac(run, interface, (const struct sockaddr_ll *)entry->ifa_addr);
        else if (family == AF_INET && entry->ifa_netmask)
            add_ipv4(run, interface, entry);
        else if (family == AF_INET6 && entry->ifa_netmask)
            add_ipv6(run, interface, entry, &flags);
    }
    freeifaddrs(entries);
    return interfaces;
}

/* That of the default route, or else the first with a public address. */
static Str primary_interface(Run *run, const Map *interfaces)
{
    enum { NAME, DESTINATION, MASK = 7, COLUMNS };
    for (Str rest = fact_read(run, "/proc/net/route"), line; str_next_line(&rest, &line);) {
        StrList route = str_split(run, line, STR("\t"));
        if (route.count >= COLUMNS && str_is(route.items[DESTINATION], "00000000") &&
            str_is(route.items[MASK], "00000000") && map_has(interfaces, route.items[NAME]))
            return route.items[NAME];
    }
    FOR_EACH (entry, interfaces) {
        const Interface *interface = entry->value;
        if (interface->ipv4.main_is_public || interface->ipv6.main_is_public)
            return entry->key;
    }
    return STR("");
}

static Value binding_part(const Bindings *bindings, const char *name)
{
    return bindings->main ? *hash_get_text(bindings->main, name) : UNDEF;
}

/* An alias such as "eth0:1" has none of its own. */
static Value mtu_of(int any_socket, Str name)
{
    struct ifreq request = {0};
    memcpy(request.ifr_name, name.ptr, MIN_OF(name.len, sizeof request.ifr_name - 1));
    bool known = !str_contains(name, STR(":")) && ioctl(any_socket, SIOCGIFMTU, &request) == 0;
    return known ? value_integer(request.ifr_mtu) : UNDEF;
}

static void describe_link(Run *run, Hash *described, const char *name)
{
    bool is_physical = io_exists(text_format(run, NET_FOLDER "/%s/device", name));
    Str speed = is_physical ? fact_read(run, NET_FOLDER "/%s/speed", name) : STR("");
    int64_t megabits;
    if (is_physical)
        fact_set(run, described, "duplex", NULL, fact_text(fact_read(run, NET_FOLDER "/%s/duplex", name)));
    fact_set(run, described, "operational_state", NULL,
             fact_text(fact_read(run, NET_FOLDER "/%s/operstate", name)));
    fact_set(run, described, "physical", NULL, value_boolean(is_physical));
    if (str_to_int(speed, 10, &megabits))
        fact_set(run, described, "speed", NULL, value_integer(megabits));
}

static Value describe_interface(const Gathering *gathering, const MapEntry *entry, Value mtu, bool is_primary)
{
    Run *run = gathering->run;
    const Interface *interface = entry->value;
    const struct {
        const char *name, *legacy;
        Value value;
    } parts[] = {
        {"ip", "ipaddress", binding_part(&interface->ipv4, "address")},
        {"ip6", "ipaddress6", binding_part(&interface->ipv6, "address")},
        {"mac", "macaddress", fact_text(interface->mac)},
        {"mtu", "mtu", mtu},
        {"netmask", "netmask", binding_part(&interface->ipv4, "netmask")},
        {"netmask6", "netmask6", binding_part(&interface->ipv6, "netmask")},
        {"network", "network", binding_part(&interface->ipv4, "network")},
        {"network6", "network6", binding_part(&interface->ipv6, "network")},
        {"scope6", "scope6", fact_text(interface->scope6)},
    };
    Hash *described = NEW(run, Hash);
    fact_set(run, described, "bindings", NULL,
             interface->ipv4.main ? value_array(&interface->ipv4.all) : UNDEF);
    fact_set(run, described, "bindings6", NULL,
             interface->ipv6.main ? value_array(&interface->ipv6.all) : UNDEF);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        fact_set(run, described, parts[i].name, NULL, parts[i].value);
        fact_set(run, gathering->facts, NULL, text_format(run, "%s_%s", parts[i].legacy, entry->key.ptr),
                 parts[i].value);
        if (is_primary)
            fact_set(run, gathering->facts, text_format(run, "networking.%s", parts[i].name),
                     strcmp(parts[i].name, "mtu") != 0 ? parts[i].legacy : NULL, parts[i].value);
    }
    if (dialect_has(run, DIALECT_FACTS_OF_LINKS))
        describe_link(run, described, entry->key.ptr);
    return value_hash(described);
}

/* `dhcp_servers` has the primary interface's also under "system". Facter 4 always has that key. */
static void add_dhcp_servers(const Gathering *gathering, const Hash *interfaces, Str primary)
{
    Run *run = gathering->run;
    Hash *servers = NEW(run, Hash);
    if (dialect_has(run, DIALECT_FACTS_OF_FACTER_4))
        hash_set_text(run, servers, "system", value_text(""));
    const Hash *leased = facts_dhcp_servers(run);
    FOR_EACH (server, leased) {
        const Value *interface = hash_get(interfaces, server->key);
        if (!interface)
            continue;
        hash_set_text(run, (Hash *)interface->hash, "dhcp", server->value);
        hash_set(run, servers, server->key, server->value);
        if (str_equal(server->key.string, primary)) {
            hash_set_text(run, servers, "system", server->value);
            fact_set(run, gathering->facts, "networking.dhcp", NULL, server->value);
        }
    }
    fact_set(run, gathering->facts, "dhcp_servers", NULL, servers->count > 0 ? value_hash(servers) : UNDEF);
}

void facts_resolve_networking(const Gathering *gathering)
{
    Run *run = gathering->run;
    HostName name = host_name(run);
    fact_set(run, gathering->facts, "networking.domain", NULL, fact_text(name.domain));
    fact_set(run, gathering->facts, "networking.fqdn", NULL, fact_text(name.fqdn));
    fact_set(run, gathering->facts, "networking.hostname", NULL, fact_text(name.host));

    AUTO_CLOSE int any_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    Map interfaces = list_interfaces(run);
    Str primary = primary_interface(run, &interfaces);
    Hash *described = NEW(run, Hash);
    StrList names = {0};
    FOR_EACH (entry, &interfaces) {
        hash_set(run, described, value_string(entry->key),
                 describe_interface(gathering, entry, mtu_of(any_socket, entry->key),
                                    str_equal(entry->key, primary)));
        vec_push(run, &names, entry->key);
    }
    str_list_sort(&names);
    fact_set(run, gathering->facts, "networking.interfaces", NULL, value_hash(described));
    fact_set(run, gathering->facts, "networking.primary", NULL, fact_text(primary));
    add_dhcp_servers(gathering, described, primary);
    fact_set(run, gathering->facts, "interfaces", NULL, fact_text(str_join(run, &names, STR(","))));
}
