/* The lines of a hosts file. */
#pragma once

#include "base/run.h"
#include "sys/lines.h"

typedef struct HostsEntry {
    Str address, name;
    Str aliases; /* With one space between them. */
    Str comment;
} HostsEntry;

/* A name has an entry of its own in each family. */
typedef enum HostsFamily { HOSTS_ANY_FAMILY, HOSTS_IPV4, HOSTS_IPV6 } HostsFamily;

typedef struct HostsLine {
    Line line;
    HostsEntry entry;
} HostsLine;

typedef VEC(HostsLine) HostsLines;

/* A file, ready to be searched. */
typedef struct HostsText {
    Str text, lower;
} HostsText;

HostsText hosts_text(Run *run, Str text);

/* False for a comment, a blank line, or anything else that is no entry. */
bool hosts_parse_line(Run *run, Str line, HostsEntry *ret_entry);
/* With tabs between the fields, and no line end. */
Str hosts_format_line(Run *run, const HostsEntry *entry);

/* The entries that have one of the names, as their first or as an alias, in the file's order. As for the
 * resolver, the case of a name never matters here. */
HostsLines hosts_find(Run *run, HostsText file, const StrList *names);
bool hosts_has_name(const HostsEntry *entry, Str name);
/* HOSTS_ANY_FAMILY for the empty text. */
HostsFamily hosts_family(Str address);
/* Whether it is the entry of that name, in that family. */
bool hosts_is_entry_of(const HostsEntry *entry, Str name, HostsFamily family);
/* Whether a lookup in the family of `address` gets another address from the entry. */
bool hosts_answers_otherwise(Run *run, const HostsEntry *entry, Str address);

/* IPv4, or IPv6 with or without a zone. */
bool hosts_is_address(Run *run, Str text);
bool hosts_is_name(Str text);
