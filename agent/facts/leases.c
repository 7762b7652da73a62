/* Which DHCP server gave an interface its address, from the files of the usual clients. */
#include "facts/core.h"

#include "base/io.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <net/if.h>

/* dhclient's form: `interface "eth0";` and `option dhcp-server-identifier 192.0.2.1;` in each lease. */
static Str dhclient_server(Run *run, Str leases, const char *interface)
{
    Str before, server;
    if (!str_contains(leases, str_format(run, "interface \"%s\"", interface)) ||
        !str_cut(leases, STR("dhcp-server-identifier "), &before, &server) ||
        !str_cut(server, STR(";"), &server, &(Str){0}))
        return STR("");
    return server;
}

static Str server_in_folder(Run *run, const char *folder, const char *interface)
{
    StrList names = {0};
    if (io_is_directory(folder) && io_list_directory(run, AT_FDCWD, folder, &names) < 0)
        error_take(run);
    Str server = STR("");
    for (size_t i = 0; i < names.count && server.len == 0; i++) {
        Str name = names.items[i];
        if (fnmatch("dhclient*.lease*", name.ptr, 0) == 0)
            server = dhclient_server(run, fact_read(run, "%s/%s", folder, name.ptr), interface);
        /* NetworkManager's own client. */
        else if (str_starts_with(name, STR("internal")) &&
                 str_ends_with(name, str_format(run, "-%s.lease", interface)))
            server = fact_field(fact_read(run, "%s/%s", folder, name.ptr), "SERVER_ADDRESS", '=');
    }
    return server;
}

Str facts_dhcp_server(Run *run, const char *interface)
{
    static const char *const folders[] = {"/var/lib/dhclient", "/var/lib/dhcp", "/var/lib/NetworkManager"};
    Str server = fact_field(fact_read(run, "/run/systemd/netif/leases/%u", if_nametoindex(interface)),
                            "SERVER_ADDRESS", '=');
    for (size_t i = 0; i < COUNT_OF(folders) && server.len == 0; i++)
        server = server_in_folder(run, folders[i], interface);
    return server;
}
