/* The `host` type, as the host_core module has it. */
#include "base/io.h"
#include "sys/draft/hosts_excerpt.h"
#include "types/edit/host_owners.h"
#include "types/edit/host_place.h"
#include "types/params.h"
#include "types/text_edit.h"

#include <string.h>

static const ParamSpec host_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The host's name: the first on its line."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"ip", PARAM_STRING,
     .help = "An IPv4 or IPv6 address. A new entry needs one. The name's entry in the other family is left "
             "as it is."},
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

static bool is_right(Run *run, const Resource *resource, const HostsEntry *entry)
{
    HostsEntry wanted = host_wanted_entry(run, resource, *entry);
    return str_equal(hosts_format_line(run, entry), hosts_format_line(run, &wanted));
}

/* The text without the lines, and with `added` above the line that starts at `place`, or else at the end. */
static Str rewrite(Run *run, Str text, const HostsLines *removed, const char *place, Str added)
{
    LineEditor editor = lines_edit(run, text);
    size_t passed = 0;
    added = str_replace(run, added, STR("\n"), editor.line_end);
    /* The resolver skips a line that starts with a byte order mark, so an edit moves no entry there. */
    const char *top = editor.rest.ptr, *first = removed->count > 0 ? removed->items[0].line.whole.ptr : NULL;
    bool is_in_place = removed->count == 1 && first == place;
    if (top != text.ptr && added.len > 0 && !is_in_place && (place == top || first == top))
        lines_add(&editor, STR(""));
    for (Line line; lines_next(&editor.rest, &line);) {
        bool goes = passed < removed->count && removed->items[passed].line.whole.ptr == line.whole.ptr;
        passed += goes;
        if (line.whole.ptr == place && goes)
            lines_replace(&editor, line, added);
        else if (line.whole.ptr == place)
            lines_add(&editor, added);
        if (!goes)
            lines_keep(&editor, line);
    }
    if (added.len > 0 && !place)
        lines_add(&editor, added);
    return lines_finish(&editor);
}

static void plan_differences(Run *run, Step *step, const HostsEntry *old, const HostsEntry *wanted)
{
    step_plan_difference(run, step, "name", old->name, wanted->name);
    step_plan_difference(run, step, "ip", old->address, wanted->address);
    step_plan_difference(run, step, "host_aliases", old->aliases, wanted->aliases);
    step_plan_difference(run, step, "comment", old->comment, wanted->comment);
}

/* As Puppet does, it takes the last of the name's lines, but one that is right already is not passed over for
 * one of the other family. */
static int plan_last_line(Run *run, Step *step, TextEdit *edit, const HostsLines *own)
{
    const Resource *resource = step->resource;
    const HostsLine *last = NULL;
    FOR_EACH (each, own)
        if (!last || !is_right(run, resource, &last->entry) ||
            hosts_family(each->entry.address) == hosts_family(last->entry.address))
            last = each;
    HostsEntry wanted = host_wanted_entry(run, resource, last ? last->entry : (HostsEntry){0});
    if (wanted.address.len == 0)
        return error_set(run, resource->pos, "there is no such entry in '%s', and a new one needs an ip",
                         edit->given_path);
    if (last) {
        plan_differences(run, step, &last->entry, &wanted);
        text_edit_plan_line(run, step, edit, last->line, hosts_format_line(run, &wanted));
    } else {
        step_plan_creation(run, step);
        text_edit_plan_new_line(run, step, edit, hosts_format_line(run, &wanted));
    }
    if (param_is_set(resource, "ip"))
        host_warn_of_rivals(run, step, edit, wanted.name, wanted.address);
    return 0;
}

/* One entry that has all the aliases of these, and the first comment. */
static HostsEntry merge(Run *run, const HostsLines *lines)
{
    HostsEntry merged = {0};
    Map seen = {0};
    StrList aliases = {0};
    FOR_EACH (each, lines) {
        merged.comment = merged.comment.len > 0 ? merged.comment : each->entry.comment;
        for (Str rest = each->entry.aliases, alias; str_next_word(&rest, &alias);) {
            if (!map_has(&seen, alias))
                vec_push(run, &aliases, alias);
            map_set(run, &seen, alias, NULL);
        }
    }
    merged.aliases = str_join(run, &aliases, STR(" "));
    return merged;
}

/* `localhost` and its like must not follow a line such as `127.0.0.1 web localhost` to another address. Takes
 * them off the entries, and gives them as lines that each start with "\n". */
static Str take_local_names(Run *run, HostsLines *own, Str address)
{
    Buf lines = {.run = run};
    FOR_EACH (each, own) {
        HostsEntry *entry = &each->entry;
        if (!hosts_has_name(entry, STR("localhost")) || str_equal_fold(entry->name, STR("localhost")) ||
            !hosts_answers_otherwise(run, entry, address))
            continue;
        StrList local = {0}, others = {0};
        for (Str rest = entry->aliases, alias; str_next_word(&rest, &alias);) {
            StrList *list = str_contains(str_lower(run, alias), STR("localhost")) ? &local : &others;
            vec_push(run, list, alias);
        }
        entry->aliases = str_join(run, &others, STR(" "));
        HostsEntry staying = {.address = entry->address, .name = str_join(run, &local, STR(" "))};
        buf_add_char(&lines, '\n');
        buf_add(&lines, hosts_format_line(run, &staying));
    }
    return buf_str(&lines);
}

/* If any of the entry's lines is wrong, or is in the wrong place, they all give way to one. */
static int plan_one_line(Run *run, Step *step, TextEdit *edit, HostsLines *own)
{
    Str local_lines = take_local_names(run, own, param_str(run, step->resource, "ip"));
    const HostsLine *first = own->count > 0 ? &own->items[0] : NULL, *wrong = NULL;
    FOR_EACH (each, own)
        if (!wrong && !is_right(run, step->resource, &each->entry))
            wrong = each;
    HostsEntry wanted =
        host_wanted_entry(run, step->resource, own->count == 1 ? first->entry : merge(run, own));
    HostPlace place;
    TRY(host_choose_place(run, step, edit, &wanted, first, &place));

    if (!first)
        step_plan_creation(run, step);
    if (wrong) {
        HostsEntry mended = host_wanted_entry(run, step->resource, wrong->entry);
        plan_differences(run, step, &wrong->entry, &mended);
    }
    if (first && place.passed.len > 0)
        step_plan_change(run, step, "place",
                         str_concat(run, str_from(place.is_up ? "below " : "above "), place.passed),
                         str_concat(run, str_from(place.is_up ? "above " : "below "), place.passed));
    Str line = first && step->changes.count == 0 ? first->line.text : hosts_format_line(run, &wanted);
    if (step->changes.count > 0)
        text_edit_plan(run, step, edit,
                       rewrite(run, edit->before, own, place.start, str_concat(run, line, local_lines)));
    text_edit_claim_host(run, step, edit, wanted.name, hosts_family(wanted.address), line);
    host_warn_of_rivals(run, step, edit, wanted.name, wanted.address);
    return 0;
}

static int plan_entry(Run *run, Step *step, TextEdit *edit)
{
    HostIdentity identity = host_identity(run, step->host, step->resource);
    HostsLines named =
        host_find(run, step->host, edit->before, &(StrList){.items = &identity.name, .count = 1});
    HostsLines own = {0};
    bool has_namesake = false;
    FOR_EACH (each, &named) {
        if (host_owns(run, step->host, step->resource, &each->entry))
            vec_push(run, &own, *each);
        else
            has_namesake |= hosts_is_entry_of(&each->entry, identity.name, identity.family);
    }
    if (!param_is(run, step->resource, "ensure", "absent"))
        return identity.family == HOSTS_ANY_FAMILY ? plan_last_line(run, step, edit, &own)
                                                   : plan_one_line(run, step, edit, &own);
    if (own.count > 0) {
        step_plan_removal(run, step);
        text_edit_plan(run, step, edit, rewrite(run, edit->before, &own, NULL, STR("")));
    }
    if (!has_namesake)
        text_edit_claim_host(run, step, edit, identity.name, identity.family, STR(""));
    return 0;
}

static const Excerpt *pick_entries(Run *run, const Step *step, Draft *draft)
{
    const Resource *resource = step->resource;
    bool is_absent = param_is(run, resource, "ensure", "absent");
    StrList names = {0}, aliases = is_absent ? (StrList){0} : param_list(run, resource, "host_aliases");
    vec_push(run, &names, host_identity(run, step->host, resource).name);
    FOR_EACH (alias, &aliases)
        vec_push(run, &names, *alias);
    return hosts_excerpt(run, draft, &names, !is_absent && !param_is_set(resource, "host_aliases"));
}

static int host_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_entries, .plan = plan_entry};
    return text_edit_plan_with(run, step, param_text(run, step->resource, "target", HOSTS_PATH), &editor);
}

static int host_list(Run *run, Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    Str text = {0};
    TRY(io_read_file_if_exists(run, HOSTS_PATH, TEXT_EDIT_SIZE_MAX, &text));
    *ret_titles = host_unowned_titles(run, host, text);
    return 0;
}

static const ResourceType host_type = {
    .schema = {"host", "An entry in the hosts file, whose other lines are left as they are.", host_params,
               COUNT_OF(host_params)},
    .stages_writes = true,
    .read_back = READ_BACK_AT_ONCE,
    .validate = host_validate,
    .plan = host_plan,
    .apply = text_edit_apply_plan,
    .list = host_list,
};
REGISTER(types, host_type);
