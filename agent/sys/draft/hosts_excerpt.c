#include "sys/draft/hosts_excerpt.h"

#include "sys/draft/index.h"
#include "sys/hosts.h"

static void add_names(Run *run, Str line, StrList *names)
{
    HostsEntry entry;
    if (!hosts_parse_line(run, line, &entry))
        return;
    vec_push(run, names, str_lower(run, entry.name));
    for (Str alias; str_next_word(&entry.aliases, &alias);)
        vec_push(run, names, str_lower(run, alias));
}

static const LineKeys host_names = {.name = "host names", .of_line = add_names};

const Excerpt *hosts_excerpt(Run *run, Draft *draft, const StrList *names, bool and_aliases)
{
    DraftLines picked = {0};
    StrList aliases = {0};
    FOR_EACH (name, names) {
        index_find(run, draft, &host_names, str_lower(run, *name), &picked);
        if (and_aliases && name == names->items)
            FOR_EACH (line, &picked)
                add_names(run, (*line)->line.text, &aliases);
    }
    str_list_sort(&aliases);
    FOR_EACH (alias, &aliases)
        if (alias == aliases.items || !str_equal(*alias, alias[-1]))
            index_find(run, draft, &host_names, *alias, &picked);
    return excerpt_new(run, draft, picked, "#");
}
