/* Which DHCP server gave an interface its address, from the files of the usual clients. */
#include "facts/core.h"

#include <fnmatch.h>
#include <net/if.h>
#include <string.h>

#define SYSTEMD_LEASES "/run/systemd/netif/leases"

static void add_server(Run *run, Hash *servers, Str interface, Str server)
{
    if (interface.len > 0 && server.len > 0 && !hash_get(servers, value_string(interface)))
        hash_set(run, servers, value_string(interface), value_string(server));
}

/* Empty unless the text has both. */
static Str between(Str text, const char *start, const char *end)
{
    Str inside;
    return str_cut(text, str_from(start), &(Str){0}, &text) && str_cut(text, str_from(end), &inside, &text)
               ? inside
               : STR("");
}

static void add_dhclients(Run *run, Hash *servers, Str text)
{
    StrList leases = str_split(run, text, STR("}"));
    FOR_EACH (lease, &leases)
        add_server(run, servers, between(*lease, "interface \"", "\""),
                   between(*lease, "dhcp-server-identifier ", ";"));
}

static Str server_in(Run *run, const char *folder, Str name)
{
    return fact_field(fact_read(run, "%s/%s", folder, name.ptr), "SERVER_ADDRESS", '=');
}

const Hash *facts_dhcp_servers(Run *run)
{
    static const char *const folders[] = {"/var/lib/dhclient", "/var/lib/dhcp", "/var/lib/NetworkManager"};
    /* NetworkManager's own client names a file by the connection's UUID, and then the interface. */
    const size_t interface_at = strlen("internal-00000000-0000-0000-0000-000000000000-");
    Hash *servers = NEW(run, Hash);

    StrList numbers = fact_list(run, SYSTEMD_LEASES);
    FOR_EACH (number, &numbers) {
        char *interface = if_indextoname((unsigned)fact_number(*number), NEW_ARRAY(run, char, IF_NAMESIZE));
        add_server(run, servers, str_from(interface), server_in(run, SYSTEMD_LEASES, *number));
    }
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        StrList names = fact_list(run, folders[i]);
        FOR_EACH (name, &names)
            if (fnmatch("dhclient*.lease*", name->ptr, 0) == 0)
                add_dhclients(run, servers, fact_read(run, "%s/%s", folders[i], name->ptr));
            else if (fnmatch("internal-*.lease", name->ptr, 0) == 0 &&
                     name->len > interface_at + strlen(".lease"))
                add_server(run, servers, str_slice(*name, interface_at, name->len - strlen(".lease")),
                           server_in(run, folders[i], *name));
    }
    return servers;
}
