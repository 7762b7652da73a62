/* The `host` type, as the host_core module has it. */
#include "base/io.h"
#include "base/utf8.h"
#include "sys/hosts.h"
#include "types/params.h"
#include "types/text_edit.h"

#include <string.h>

#define HOSTS_PATH "/etc/hosts"

static const ParamSpec host_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The host's name: the first on its line."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"ip", PARAM_STRING, .help = "An IPv4 or IPv6 address. A new entry needs one."},
    {"host_aliases", PARAM_STRING, PARAM_LIST,
     .help = "Its other names, in order. Unset, it keeps those that it has."},
    {"comment", PARAM_STRING,
     .help = "Goes at the end of the line, after a #. Unset, it keeps the one that it has."},
    {"target", PARAM_PATH, .help = "The file. Default " HOSTS_PATH "."},
    {"provider", PARAM_ENUM, .choices = "parsed", .help = "There is only one."},
};

static int host_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    Str name = param_str(run, resource, "name"), address = param_str(run, resource, "ip");
    /* Whatever a purge finds in the file can be removed. */
    if (!hosts_is_name(name) && !param_is(run, resource, "ensure", "absent"))
        return error_set(run, param_pos(resource, "name"), "'%.*s' is not a host name", STR_ARG(name));
    if (param_is_set(resource, "ip") && !hosts_is_address(run, address))
        return error_set(run, param_pos(resource, "ip"), "'%.*s' is not an IP address", STR_ARG(address));
    StrList aliases = param_list(run, resource, "host_aliases");
    FOR_EACH (alias, &aliases)
        if (alias->len == 0 || strcspn(str_c(run, *alias), " \t\r\n\v\f#") != alias->len)
            return error_set(run, param_pos(resource, "host_aliases"),
                             "the alias '%.*s' is empty, or holds white space or a #", STR_ARG(*alias));
    Str comment = param_str(run, resource, "comment");
    if (strcspn(str_c(run, comment), "\r\n") != comment.len)
        return error_set(run, param_pos(resource, "comment"), "a comment must be one line");
    return 0;
}

/* The entry with the attributes that the resource sets. */
static HostsEntry wanted_entry(Run *run, const Resource *resource, HostsEntry entry)
{
    StrList aliases = param_list(run, resource, "host_aliases");
    entry.name = param_str(run, resource, "name");
    if (param_is_set(resource, "ip"))
        entry.address = param_str(run, resource, "ip");
    if (param_is_set(resource, "host_aliases"))
        entry.aliases = str_join(run, &aliases, STR(" "));
    if (param_is_set(resource, "comment"))
        entry.comment = str_trim(param_str(run, resource, "comment"));
    return entry;
}

static bool is_entry_of(Run *run, Line line, Str name, HostsEntry *ret_entry)
{
    return str_contains(line.text, name) && hosts_parse_line(run, line.text, ret_entry) &&
           str_equal(ret_entry->name, name);
}

static bool is_ipv6(const HostsEntry *entry)
{
    return str_contains(entry->address, STR(":"));
}

/* Of several lines for the name, Puppet manages the last. So do we, but a line that is right already is not
 * passed over for one of the other address family. */
static bool find_entry(Run *run, const Resource *resource, Str text, Line *ret_line, HostsEntry *ret_entry)
{
    Str name = param_str(run, resource, "name");
    bool found = false, right = false;
    text = utf8_skip_bom(text);
    HostsEntry entry;
    for (Line line; lines_next(&text, &line);) {
        if (!is_entry_of(run, line, name, &entry) || (right && is_ipv6(&entry) != is_ipv6(ret_entry)))
            continue;
        HostsEntry wanted = wanted_entry(run, resource, entry);
        right = str_equal(hosts_format_line(run, &entry), hosts_format_line(run, &wanted));
        found = true;
        *ret_line = line;
        *ret_entry = entry;
    }
    return found;
}

static void plan_removal(Run *run, Step *step, TextEdit *edit)
{
    LineEditor editor = lines_edit(run, edit->before);
    Str name = param_str(run, step->resource, "name");
    HostsEntry entry;
    for (Line line; lines_next(&editor.rest, &line);)
        if (!is_entry_of(run, line, name, &entry))
            lines_keep(&editor, line);
    step_plan_removal(run, step);
    text_edit_plan(run, step, edit, lines_finish(&editor));
}

static void plan_update(Run *run, Step *step, TextEdit *edit, Line line, const HostsEntry *old)
{
    HostsEntry wanted = wanted_entry(run, step->resource, *old);
    step_plan_difference(run, step, "ip", old->address, wanted.address);
    step_plan_difference(run, step, "host_aliases", old->aliases, wanted.aliases);
    step_plan_difference(run, step, "comment", old->comment, wanted.comment);
    text_edit_plan_line(run, step, edit, line, hosts_format_line(run, &wanted));
}

static int plan_entry(Run *run, Step *step, TextEdit *edit)
{
    const Resource *resource = step->resource;
    Line line = {0};
    HostsEntry entry = {0};
    bool found = find_entry(run, resource, edit->before, &line, &entry);
    if (param_is(run, resource, "ensure", "absent")) {
        if (found)
            plan_removal(run, step, edit);
    } else if (found) {
        plan_update(run, step, edit, line, &entry);
    } else if (param_is_set(resource, "ip")) {
        entry = wanted_entry(run, resource, entry);
        step_plan_creation(run, step);
        text_edit_plan_new_line(run, step, edit, hosts_format_line(run, &entry));
    } else {
        return error_set(run, resource->pos, "there is no such entry in '%s', and a new one needs an ip",
                         edit->given_path);
    }
    return 0;
}

static int host_plan(Run *run, Step *step)
{
    return text_edit_plan_with(run, step, param_text(run, step->resource, "target", HOSTS_PATH), plan_entry);
}

static int host_list(Run *run, UNUSED Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    Str text = {0};
    TRY(io_read_file_if_exists(run, HOSTS_PATH, TEXT_EDIT_SIZE_MAX, &text));
    text = utf8_skip_bom(text);
    StrList names = {0};
    HostsEntry entry;
    for (Line line; lines_next(&text, &line);)
        if (hosts_parse_line(run, line.text, &entry))
            vec_push(run, &names, entry.name);
    *ret_titles = names;
    return 0;
}

static const ResourceType host_type = {
    .schema = {"host", "An entry in the hosts file, whose other lines are left as they are.", host_params,
               COUNT_OF(host_params)},
    .stages_writes = true,
    .validate = host_validate,
    .plan = host_plan,
    .apply = text_edit_apply_plan,
    .list = host_list,
};
REGISTER(types, host_type);
