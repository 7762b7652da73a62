#include "types/edit/host_owners.h"

#include "base/utf8.h"
#include "types/generate.h"
#include "types/params.h"

/* StarlingX's manifests move a name from one family to the other, and count on Puppet having one entry for
 * it. A purge titles an entry "ADDRESS NAME" if the name's other one is managed. */
HostIdentity host_identity(Run *run, const Host *host, const Resource *resource)
{
    Str name = param_str(run, resource, "name"), address;
    if (str_contains(name, STR(" ")))
        str_cut(name, STR(" "), &address, &name);
    else
        address = host->starlingx && !resource->from_yaml ? STR("") : param_str(run, resource, "ip");
    return (HostIdentity){.name = name, .family = hosts_family(address)};
}

HostsEntry host_wanted_entry(Run *run, const Resource *resource, HostsEntry entry)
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

HostsLines host_find(Run *run, Host *host, Str text, const StrList *names)
{
    Map *table = host_table(run, host, STR("hosts file"));
    HostsText *last = map_get(table, STR("last searched")) ?: NEW(run, HostsText);
    Str bare = utf8_skip_bom(text);
    if (last->text.ptr != bare.ptr || last->text.len != bare.len)
        *last = hosts_text(run, text);
    map_set(run, table, STR("last searched"), last);
    return hosts_find(run, *last, names);
}

static Str key_of(Run *run, const char *path, Str name)
{
    return str_concat(run, str_lower(run, name), str_format(run, " %s", path));
}

static const char *path_of(Run *run, const Resource *resource)
{
    return param_text(run, resource, "target", HOSTS_PATH);
}

/* Fills a map from key_of to a ResourceList. */
static void index_resources(Run *run, const Host *host, Map *index)
{
    FOR_EACH (resource, &host->catalog->resources) {
        if (!str_is((*resource)->type, "Host"))
            continue;
        Str key = key_of(run, path_of(run, *resource), host_identity(run, host, *resource).name);
        ResourceList *namesakes = map_get(index, key) ?: NEW(run, ResourceList);
        vec_push(run, namesakes, *resource);
        map_set(run, index, key, namesakes);
    }
}

static ResourceList find_namesakes(Run *run, const Map *index, const char *path, Str name)
{
    const ResourceList *namesakes = map_get(index, key_of(run, path, name));
    return namesakes ? *namesakes : (ResourceList){0};
}

/* The resources for this name in the resource's file. Not before all are generated. */
static ResourceList namesakes_of(Run *run, Host *host, const Resource *resource, Str name)
{
    Map *index = host_table(run, host, STR("host"));
    if (index->count == 0)
        index_resources(run, host, index);
    return find_namesakes(run, index, path_of(run, resource), name);
}

static bool covers(Run *run, const Host *host, const Resource *resource, const HostsEntry *entry)
{
    HostIdentity identity = host_identity(run, host, resource);
    return hosts_is_entry_of(entry, identity.name, identity.family);
}

static bool spells(Run *run, const Host *host, const Resource *resource, const HostsEntry *entry)
{
    return str_equal(host_identity(run, host, resource).name, entry->name);
}

/* Two resources may differ only in the case of their names. A line then goes to the one that spells it so. */
bool host_owns(Run *run, Host *host, const Resource *resource, const HostsEntry *entry)
{
    if (!covers(run, host, resource, entry))
        return false;
    if (spells(run, host, resource, entry))
        return true;
    ResourceList namesakes = namesakes_of(run, host, resource, entry->name);
    FOR_EACH (other, &namesakes)
        if (covers(run, host, *other, entry) && spells(run, host, *other, entry))
            return false;
    return true;
}

const Resource *host_owner(Run *run, Host *host, const Resource *resource, const HostsEntry *entry)
{
    ResourceList namesakes = namesakes_of(run, host, resource, entry->name);
    FOR_EACH (other, &namesakes)
        if (host_owns(run, host, *other, entry) && resource_takes_effect(run, host, *other))
            return *other;
    return NULL;
}

StrList host_unowned_titles(Run *run, Host *host, Str text)
{
    Map index = {0};
    index_resources(run, host, &index);
    StrList titles = {0};
    text = utf8_skip_bom(text);
    HostsEntry entry;
    for (Line line; lines_next(&text, &line);) {
        if (!hosts_parse_line(run, line.text, &entry))
            continue;
        ResourceList namesakes = find_namesakes(run, &index, HOSTS_PATH, entry.name);
        bool is_owned = false;
        FOR_EACH (resource, &namesakes)
            is_owned |= covers(run, host, *resource, &entry);
        if (namesakes.count == 0)
            vec_push(run, &titles, entry.name);
        else if (!is_owned)
            vec_push(run, &titles, str_format(run, "%.*s %.*s", STR_ARG(entry.address), STR_ARG(entry.name)));
    }
    return titles;
}
