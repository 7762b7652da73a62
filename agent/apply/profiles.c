#include "apply/profiles.h"
#include "catalog/yaml/classes.h"
#include "config/config.h"
#include "lang/ast.h"

#include <string.h>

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

/* What agent.conf says of a class, or else `own`; or NULL. */
static const char *class_profile(Run *run, const Config *config, Str name, Str own)
{
    const char *configured = config->classes.count ? config_class_sandbox(config, name) : NULL;
    return configured ? configured : own.len ? str_c(run, own) : NULL;
}

static const char *default_profile(bool from_yaml)
{
    return from_yaml ? SANDBOX_STANDARD : SANDBOX_UNCONFINED;
}

static const char *named_profile(Run *run, const Host *host, const Resource *resource)
{
    if (resource->kind == RESOURCE_CLASS)
        return class_profile(run, host->site->config, resource->title, resource->sandbox);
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
            chosen[i] = default_profile(resource->from_yaml);
    }
    return chosen;
}

static void add_if_confined(Run *run, Map *classes, Str name, const char *profile)
{
    if (profile && strcmp(profile, SANDBOX_UNCONFINED) != 0)
        map_set(run, classes, str_lower(run, catalog_type_name(run, name)), profile);
}

static int add_yaml_types(Run *run, YamlClasses *yaml, Map *classes)
{
    StrList names = {0};
    TRY(yaml_types_list(run, yaml, &names));
    FOR_EACH (name, &names) {
        const Node *type = NULL;
        if (yaml_types_find(run, yaml, *name, &type) < 0)
            error_take(run);
        Str own = type ? type->definition->sandbox : STR("");
        add_if_confined(run, classes, *name, own.len ? str_c(run, own) : default_profile(true));
    }
    return 0;
}

/* A site's YAML class or type takes the place of a module's of the same name. A shipped one does not. */
static int add_yaml_classes(Run *run, const Config *config, const SiteOptions *options, Map *classes)
{
    Site *site;
    StrList names = {0};
    TRY(site_open(run, config, options, &site));
    YamlClasses *yaml = yaml_classes_open(run, site, &(CompileInput){0});
    TRY(yaml_classes_list(run, yaml, &names));
    FOR_EACH (name, &names) {
        const Node *class = NULL;
        /* One that cannot be read has not said that it is unconfined. */
        if (yaml_classes_find(run, yaml, *name, &class) < 0)
            error_take(run);
        if (!yaml_classes_in_site(yaml, *name))
            continue;
        const char *profile = class_profile(run, config, *name, class ? class->definition->sandbox : STR(""));
        add_if_confined(run, classes, *name, profile ? profile : default_profile(true));
    }
    return add_yaml_types(run, yaml, classes);
}

int profiles_confined_classes(Run *run, const Config *config, const SiteOptions *options, Map *ret_classes)
{
    Map classes = {0};
    FOR_EACH (entry, &config->classes) {
        Str name = str_from(entry->name);
        add_if_confined(run, &classes, name, class_profile(run, config, name, STR("")));
    }
    if (add_yaml_classes(run, config, options, &classes) < 0) {
        if (!run->error->unsupported)
            return -1;
        /* Data that only Puppet can read has no YAML classes: no run could ever find one in it. */
        error_take(run);
    }
    *ret_classes = classes;
    return 0;
}
