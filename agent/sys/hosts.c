#include "sys/hosts.h"

#include "base/utf8.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

bool hosts_parse_line(Run *run, Str line, HostsEntry *ret_entry)
{
    HostsEntry entry;
    Str fields, alias;
    str_cut(line, STR("#"), &fields, &entry.comment);
    if (!str_next_word(&fields, &entry.address) || !str_next_word(&fields, &entry.name) ||
        !(isxdigit((unsigned char)entry.address.ptr[0]) || entry.address.ptr[0] == ':'))
        return false;
    StrList aliases = {0};
    while (str_next_word(&fields, &alias))
        vec_push(run, &aliases, alias);
    entry.aliases = str_join(run, &aliases, STR(" "));
    entry.comment = str_trim(entry.comment);
    *ret_entry = entry;
    return true;
}

Str hosts_format_line(Run *run, const HostsEntry *entry)
{
    const Str leads[] = {STR(""), STR("\t"), STR("\t"), STR("\t# ")};
    const Str fields[] = {entry->address, entry->name, entry->aliases, entry->comment};
    Buf line = {.run = run};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].len > 0) {
            buf_add(&line, leads[i]);
            buf_add(&line, fields[i]);
        }
    }
    return buf_str(&line);
}

bool hosts_has_name(const HostsEntry *entry, Str name)
{
    for (Str rest = entry->aliases, alias; str_next_word(&rest, &alias);)
        if (str_equal_fold(alias, name))
            return true;
    return str_equal_fold(entry->name, name);
}

HostsText hosts_text(Run *run, Str text)
{
    text = utf8_skip_bom(text);
    return (HostsText){.text = text, .lower = str_lower(run, text)};
}

static int compare_places(const void *one, const void *other)
{
    const char *a = ((const HostsLine *)one)->line.whole.ptr, *b = ((const HostsLine *)other)->line.whole.ptr;
    return (a > b) - (a < b);
}

/* Adds the lines that have the name and none of the `earlier` ones. */
static void find_name(Run *run, HostsText file, Str name, const StrList *earlier, HostsLines *found)
{
    Str text = file.text, needle = str_lower(run, name);
    for (size_t at = 0, ahead; (ahead = str_find(str_skip(file.lower, at), needle)) != STR_NOT_FOUND;) {
        at += ahead;
        size_t end = at + name.len;
        if (at == 0 || !isspace((unsigned char)text.ptr[at - 1]) ||
            (end < text.len && !isspace((unsigned char)text.ptr[end]) && text.ptr[end] != '#')) {
            at++;
            continue;
        }
        while (at > 0 && text.ptr[at - 1] != '\n')
            at--;
        Str rest = str_skip(text, at);
        HostsLine each;
        lines_next(&rest, &each.line);
        at += each.line.whole.len;
        bool is_new = hosts_parse_line(run, each.line.text, &each.entry) && hosts_has_name(&each.entry, name);
        FOR_EACH (other, earlier)
            is_new = is_new && !hosts_has_name(&each.entry, *other);
        if (is_new)
            vec_push(run, found, each);
    }
}

/* Every step searches the whole file, so only the lines that hold a name are parsed. */
HostsLines hosts_find(Run *run, HostsText file, const StrList *names)
{
    HostsLines found = {0};
    for (size_t i = 0; i < names->count; i++)
        if (names->items[i].len > 0)
            find_name(run, file, names->items[i], &(StrList){.items = names->items, .count = i}, &found);
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, compare_places);
    return found;
}

HostsFamily hosts_family(Str address)
{
    return address.len == 0 ? HOSTS_ANY_FAMILY : str_contains(address, STR(":")) ? HOSTS_IPV6 : HOSTS_IPV4;
}

bool hosts_is_entry_of(const HostsEntry *entry, Str name, HostsFamily family)
{
    return str_equal_fold(entry->name, name) &&
           (family == HOSTS_ANY_FAMILY || family == hosts_family(entry->address));
}

/* What the C library reads for a lookup in the family. To one for IPv4, `::1` and `::ffff:a.b.c.d` answer
 * too. */
static bool read_address(Run *run, Str text, HostsFamily family, struct in6_addr *ret_address)
{
    const char *address = str_c(run, text);
    *ret_address = in6addr_any;
    if (family == HOSTS_IPV6)
        return inet_pton(AF_INET6, address, ret_address) == 1;
    struct in6_addr six;
    if (inet_pton(AF_INET6, address, &six) != 1)
        return inet_pton(AF_INET, address, ret_address) == 1;
    ret_address->s6_addr32[0] = IN6_IS_ADDR_LOOPBACK(&six) ? htonl(INADDR_LOOPBACK) : six.s6_addr32[3];
    return IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_V4MAPPED(&six);
}

bool hosts_answers_otherwise(Run *run, const HostsEntry *entry, Str address)
{
    struct in6_addr its, wanted;
    HostsFamily family = hosts_family(address);
    return read_address(run, entry->address, family, &its) && read_address(run, address, family, &wanted) &&
           !IN6_ARE_ADDR_EQUAL(&its, &wanted);
}

bool hosts_is_address(Run *run, Str text)
{
    Str address, zone;
    struct in6_addr parsed;
    if (str_cut(text, STR("%"), &address, &zone) && !hosts_is_name(zone))
        return false;
    return !str_has_nul(text) && (inet_pton(AF_INET, str_c(run, text), &parsed) == 1 ||
                                  inet_pton(AF_INET6, str_c(run, address), &parsed) == 1);
}

bool hosts_is_name(Str text)
{
    Str label;
    do {
        str_cut(text, STR("."), &label, &text);
        if (label.len == 0 || label.ptr[0] == '-' || label.ptr[label.len - 1] == '-')
            return false;
        for (size_t i = 0; i < label.len; i++)
            if (!isalnum((unsigned char)label.ptr[i]) && label.ptr[i] != '_' && label.ptr[i] != '-')
                return false;
    } while (text.len > 0);
    return true;
}
