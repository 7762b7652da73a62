#include "sys/hosts.h"

#include "base/buf.h"

#include <arpa/inet.h>
#include <ctype.h>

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
