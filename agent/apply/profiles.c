#include "apply/profiles.h"
#include "config/config.h"

/* A step carries its class's profile unless it names another. */
static bool names_own_profile(const Resource *resource)
{
    const Resource *class = resource_class(resource);
    return resource->sandbox.len &&
           (!class || class == resource || !str_equal(resource->sandbox, class->sandbox));
}

int profiles_check(Run *run, const Host *host, const Resource *resource)
{
    if (!names_own_profile(resource) ||
        sandbox_check_name(run, &host->site->config->sandboxes, str_c(run, resource->sandbox)) == 0)
        return 0;
    /* A class's own place is where it was included, if anywhere. Its first step is in its definition. */
    FOR_EACH (step, &host->catalog->resources)
        if ((*step)->kind == RESOURCE_PLAIN && resource_class(*step) == resource)
            return error_place(run, (*step)->pos);
    return -1;
}

static const char *named_profile(Run *run, const Host *host, const Resource *resource)
{
    const char *configured = NULL;
    if (resource->kind == RESOURCE_CLASS && host->site->config->classes.count)
        configured = config_class_sandbox(host->site->config, str_lower(run, resource->title));
    if (configured)
        return configured;
    return names_own_profile(resource) ? str_c(run, resource->sandbox) : NULL;
}

static const char *nearest(const char *const *profiles, const Resource *resource)
{
    while (!profiles[resource->index] && resource->containers.count)
        resource = resource->containers.items[0];
    return profiles[resource->index];
}

/* Spreads agent.conf's choices along includes, breadth first so that the nearest includer wins. */
static const char **inherit_profiles(Run *run, const Host *host)
{
    const char **inherited = NEW_ARRAY(run, const char *, host->catalog->resources.count);
    ResourceList queue = {0};
    FOR_EACH (entry, &host->site->config->classes) {
        Resource *class = catalog_find(run, host->catalog, STR("Class"), str_from(entry->name));
        if (class && entry->sandbox) {
            inherited[class->index] = entry->sandbox;
            vec_push(run, &queue, class);
        }
    }
    for (size_t next = 0; next < queue.count; next++) {
        const Resource *includer = queue.items[next];
        FOR_EACH (included, &includer->includes) {
            if (inherited[(*included)->index])
                continue;
            inherited[(*included)->index] = inherited[includer->index];
            vec_push(run, &queue, *included);
        }
    }
    return inherited;
}

const char **profiles_choose(Run *run, const Host *host)
{
    const ResourceList *resources = &host->catalog->resources;
    const char **named = NEW_ARRAY(run, const char *, resources->count);
    const char **chosen = NEW_ARRAY(run, const char *, resources->count);
    const char **inherited = inherit_profiles(run, host);
    for (size_t i = 0; i < resources->count; i++)
        named[i] = named_profile(run, host, resources->items[i]);
    for (size_t i = 0; i < resources->count; i++) {
        const Resource *resource = resources->items[i];
        if (resource->kind != RESOURCE_PLAIN)
            continue;
        chosen[i] = nearest(named, resource);
        if (!chosen[i])
            chosen[i] = nearest(inherited, resource);
        if (!chosen[i])
            chosen[i] = resource->from_yaml ? SANDBOX_STANDARD : SANDBOX_UNCONFINED;
    }
    return chosen;
}
