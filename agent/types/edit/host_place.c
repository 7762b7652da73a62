#include "types/edit/host_place.h"

#include "base/log.h"
#include "base/utf8.h"
#include "types/edit/host_owners.h"
#include "types/params.h"

/* A line that has one of the entry's names, as the run will leave it. */
typedef struct Neighbour {
    HostsEntry entry;
    bool is_declared, is_removed;
} Neighbour;

static Neighbour foresee(Run *run, const Step *step, const HostsEntry *entry)
{
    const Resource *owner = host_owner(run, step->host, step->resource, entry);
    if (!owner || owner == step->resource)
        return (Neighbour){.entry = *entry};
    if (param_is(run, owner, "ensure", "absent"))
        return (Neighbour){.entry = *entry, .is_removed = true};
    return (Neighbour){.entry = host_wanted_entry(run, owner, *entry), .is_declared = true};
}

/* Whether it would hide the wanted entry from above. Declared entries may share an alias. */
static bool is_rival(Run *run, const Step *step, const HostsEntry *wanted, const Neighbour *other)
{
    StrList aliases = param_list(run, step->resource, "host_aliases");
    bool shares = hosts_has_name(&other->entry, wanted->name);
    FOR_EACH (alias, &aliases)
        shares |= !other->is_declared && hosts_has_name(&other->entry, *alias);
    return shares && !other->is_removed && hosts_answers_otherwise(run, &other->entry, wanted->address);
}

/* Whether the wanted entry must not hide it. */
static bool has_priority(Run *run, const HostsEntry *wanted, const Neighbour *other)
{
    return other->is_declared && hosts_has_name(wanted, other->entry.name) &&
           hosts_answers_otherwise(run, wanted, other->entry.address);
}

int host_choose_place(Run *run, const Step *step, const TextEdit *edit, const HostsEntry *wanted,
                      const HostsLine *current, HostPlace *ret_place)
{
    StrList names = str_split(run, wanted->aliases, STR(" "));
    vec_push(run, &names, wanted->name);
    HostsLines lines = host_find(run, step->host, edit->before, &names);
    const HostsLine *ceiling = NULL, *floor = NULL; /* It goes below the one, and above the other. */
    FOR_EACH (each, &lines) {
        if (host_owns(run, step->host, step->resource, &each->entry))
            continue;
        Neighbour other = foresee(run, step, &each->entry);
        if (!floor && is_rival(run, step, wanted, &other))
            floor = each;
        if (has_priority(run, wanted, &other))
            ceiling = each;
    }
    if (floor && ceiling && ceiling >= floor)
        return error_set(
            run, step->resource->pos,
            "'%s' has no place for it: below the line of '%.*s' it is hidden, and above the line of "
            "'%.*s' it hides that; take a shared name off one of them",
            edit->given_path, STR_ARG(floor->entry.name), STR_ARG(ceiling->entry.name));

    HostPlace place = {.start = current ? current->line.whole.ptr : NULL};
    if (floor && (!current || floor->line.whole.ptr < place.start))
        place = (HostPlace){.start = floor->line.whole.ptr, .passed = floor->entry.name, .is_up = true};
    else if (ceiling && current && ceiling->line.whole.ptr > place.start)
        place = (HostPlace){.start = ceiling->line.whole.ptr + ceiling->line.whole.len,
                            .passed = ceiling->entry.name};
    if (place.start && place.start == edit->before.ptr + edit->before.len)
        place.start = NULL;
    *ret_place = place;
    return 0;
}

void host_warn_of_rivals(Run *run, const Step *step, const TextEdit *edit, Str name, Str address)
{
    if (step->taken)
        return;
    HostsLines lines = host_find(run, step->host, edit->after, &(StrList){.items = &name, .count = 1});
    Str bare = utf8_skip_bom(edit->after);
    if (bare.len < edit->after.len && lines.count > 0 && lines.items[0].line.whole.ptr == bare.ptr)
        log_warning(run, "%s: '%s' starts with a byte order mark, which hides its first line from lookups",
                    step->path, edit->given_path);
    FOR_EACH (each, &lines) {
        if (!hosts_answers_otherwise(run, &each->entry, address))
            continue;
        Neighbour other = foresee(run, step, &each->entry);
        if (other.is_removed || !hosts_has_name(&other.entry, name) ||
            !hosts_answers_otherwise(run, &other.entry, address))
            continue;
        /* StarlingX's own data gives `controller` two addresses while a host is installed. */
        log_write(run, step->host->starlingx ? LOG_AT_NOTICE : LOG_AT_WARNING,
                  "%s: the line '%.*s %.*s' in '%s' has this name too, and programs may get that address",
                  step->path, STR_ARG(each->entry.address), STR_ARG(each->entry.name), edit->given_path);
        return;
    }
}
