/* The lines of a hosts file. An entry that is written reads back as itself. */
#include "sys/hosts.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str rest = {(const char *)data, size}, line;
    while (str_next_line(&rest, &line)) {
        HostsEntry entry, again;
        if ((hosts_is_address(&run, line) || hosts_is_name(line)) && !str_equal(line, str_trim(line)))
            abort();
        if (!hosts_parse_line(&run, line, &entry))
            continue;
        if (!hosts_parse_line(&run, hosts_format_line(&run, &entry), &again) ||
            !str_equal(entry.address, again.address) || !str_equal(entry.name, again.name) ||
            !str_equal(entry.aliases, again.aliases) || !str_equal(entry.comment, again.comment))
            abort();
    }
    return 0;
}
