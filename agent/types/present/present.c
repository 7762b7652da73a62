#include "types/module/module_type.h"
#include "types/params.h"
#include "types/present/finders.h"

#include <stdlib.h>

typedef struct Kind {
    const char *type;
    PresentFinder *find;
    const char *provider; /* Unless the finder gives one. */
    bool lists_always;    /* The finder does not look at the title. */
} Kind;

static const Kind kinds[] = {
    {"cron", present_cron_jobs, "crontab", .lists_always = true},
    {"file", present_file, "posix"},
    {"group", present_groups, "groupadd"},
    {"host", present_hosts, "parsed", .lists_always = true},
    {"mount", present_mounts, "parsed", .lists_always = true},
    {"package", present_packages, "apt"},
    {"service", present_services},
    {"sshkey", present_host_keys, "parsed", .lists_always = true},
    {"user", present_users, "useradd"},
};

static const Kind *kind_of(const ResourceType *type)
{
    static const Kind of_module = {.find = present_by_module};
    if (module_type_is(type))
        return &of_module;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].type, type->schema.name) == 0)
            return &kinds[i];
    return NULL;
}

bool present_knows(const ResourceType *type)
{
    return kind_of(type) != NULL;
}

Hash *present_add(Run *run, PresentList *found, Str title, const char *ensure)
{
    vec_push(run, found, (Present){.title = title});
    Hash *attributes = &found->items[found->count - 1].attributes;
    present_set_text(run, attributes, "ensure", str_from(ensure));
    return attributes;
}

void present_set_text(Run *run, Hash *attributes, const char *name, Str text)
{
    if (text.len)
        hash_set_text(run, attributes, name, value_string(text));
}

void present_set_list(Run *run, Hash *attributes, const char *name, StrList list)
{
    if (list.count)
        hash_set_text(run, attributes, name, ruby_strings(run, &list));
}

const char *present_name(Run *run, const Step *step, const char *namevar)
{
    return param_text(run, step->resource, namevar, str_c(run, step->resource->title));
}

static int compare_titles(const void *a, const void *b)
{
    return str_compare(((const Present *)a)->title, ((const Present *)b)->title);
}

int present_find(Run *run, Host *host, const Resource *resource, PresentList *ret_found)
{
    const Kind *kind = kind_of(resource_type(resource));
    Step step = {.host = host, .resource = resource, .noop = true, .path = resource_label(run, resource)};
    PresentList all = {0}, found = {0};
    Map seen = {0};
    if (!kind)
        return error_unsupported(run, NO_POS, "showing a resource of the type %s is not supported",
                                 resource->schema->name);
    TRY(kind->find(run, &step, &all));

    /* As in Puppet, the first of a name hides the others. */
    bool filters = kind->lists_always && resource->title.len;
    FOR_EACH (each, &all) {
        if (!map_has(&seen, each->title) &&
            (!filters || str_is(each->title, present_name(run, &step, "name"))))
            vec_push(run, &found, *each);
        map_set(run, &seen, each->title, NULL);
    }
    if (resource->title.len && found.count == 0)
        present_add(run, &found, resource->title, "absent");
    FOR_EACH (each, &found)
        if (!hash_get_text(&each->attributes, "provider"))
            present_set_text(run, &each->attributes, "provider", str_from(kind->provider));
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_titles);
    *ret_found = found;
    return 0;
}
