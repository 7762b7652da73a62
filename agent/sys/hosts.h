/* The lines of a hosts file. */
#pragma once

#include "base/run.h"

typedef struct HostsEntry {
    Str address, name;
    Str aliases; /* With one space between them. */
    Str comment;
} HostsEntry;

/* False for a comment, a blank line, or anything else that is no entry. */
bool hosts_parse_line(Run *run, Str line, HostsEntry *ret_entry);
/* With tabs between the fields, and no line end. */
Str hosts_format_line(Run *run, const HostsEntry *entry);

/* IPv4, or IPv6 with or without a zone. */
bool hosts_is_address(Run *run, Str text);
bool hosts_is_name(Str text);
