/* The lines of a hosts file. An entry that is written reads back as itself. */
#include "sys/hosts.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The search finds the very lines that reading each one would. */
static void check_search(Run *run, Str text)
{
    StrList names = str_split(run, STR("a localhost A"), STR(" "));
    HostsText file = hosts_text(run, text);
    HostsLines found = hosts_find(run, file, &names);
    size_t count = 0;
    HostsEntry entry;
    for (Line line; lines_next(&file.text, &line);) {
        if (!hosts_parse_line(run, line.text, &entry) ||
            !(hosts_has_name(&entry, STR("a")) || hosts_has_name(&entry, STR("localhost"))))
            continue;
        if (count == found.count || found.items[count++].line.whole.ptr != line.whole.ptr ||
            hosts_answers_otherwise(run, &entry, entry.address))
            abort();
    }
    if (count != found.count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str rest = {(const char *)data, size}, line;
    check_search(&run, rest);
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
