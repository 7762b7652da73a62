/* A resource type: one file, which ends with REGISTER(types, its_type).
 * Planning changes nothing and applying follows the plan, so a dry run is the real run stopped early.
 * The applier puts the resource's place and name in front of any error. */
#pragma once

#include "base/dialect.h"
#include "catalog/catalog.h"
#include "catalog/site.h"
#include "types/change.h"

typedef struct Writer Writer;

/* What the steps of one run share. */
typedef struct Host {
    Site *site;
    Catalog *catalog;
    Writer *writer;  /* NULL in a dry run and under `agent check`. */
    bool starlingx;  /* Behave as StarlingX's patched Puppet does. */
    bool show_diffs; /* Plans should carry diffs. */
    Map caches;      /* For a type's own use, under its name. */
} Host;

/* One resource on its way through a run. */
typedef struct Step {
    Host *host;
    const Resource *resource;
    bool noop;           /* Only `plan` will be called. */
    bool lacks_provider; /* Set by a `plan` that fails for want of what another step may yet install. */
    const char *sandbox; /* The profile for the commands that it starts. */
    const char *path;    /* "/Stage[main]/Ntp/Exec[restart]", which starts its log lines. */
    VEC(Change) changes;
    VEC(struct Claim *) claims; /* What it holds of files, for drift and why. */
    void *plan;                 /* The type's own, from `plan` to `apply` and `refresh`. */
} Step;

typedef struct Relation {
    RelationKind kind;
    const Resource *other;
} Relation;

typedef VEC(Relation) RelationList;

/* Any function may be NULL. */
typedef struct ResourceType {
    TypeSchema schema; /* First, so that a resource's schema leads to its type. */
    /* Its changes all go through the writer and it sees the writer's staged ones, so they can be made
     * durable in a group. Before any other step, the applier commits what is staged. */
    bool stages_writes;
    bool refreshes_itself; /* A change of its own calls for its `refresh`. */
    /* Its `generate` can do without postponed attributes, other than those with PARAM_EARLY. */
    bool generates_while_waiting;
    /* Before any change, and after the kinds in the schema were checked: refuse what can never work. */
    int (*validate)(Run *run, Host *host, const Resource *resource);
    /* For a type that keeps its own copy of a resource: the postponed attributes now have values. Its
     * `validate` is then called again. Any other type's `validate` waits for those values. */
    int (*renew)(Run *run, Host *host, const Resource *resource);
    /* For `agent check` alone: slower checks, such as shell syntax. Logs warnings; fails on an error. */
    int (*lint)(Run *run, Host *host, const Resource *resource);
    /* Before any change: add resources with catalog_add. They get this one's containers and relations. */
    int (*generate)(Run *run, Host *host, Resource *resource);
    /* The same when the step's turn has come, before its `plan`, so with the host as earlier steps left it.
     * They are taken after this step and before what follows it, and may have no relationships of their
     * own. */
    int (*expand)(Run *run, Step *step);
    /* Puppet's automatic relationships. One that an explicit relationship contradicts is dropped. */
    int (*relate)(Run *run, Host *host, const Resource *resource, RelationList *relations);
    /* The other resources, of any class, that decide what this one does, as fragments do for a concat. */
    ResourceList (*contributors)(Run *run, Host *host, const Resource *resource);
    /* Reads the host and pushes a Change for each difference. */
    int (*plan)(Run *run, Step *step);
    /* Called if the plan has changes. */
    int (*apply)(Run *run, Step *step);
    /* Called after those, once, if something that it subscribes to changed. Under step->noop it must
     * change nothing. 1 if it acted or would act, 0 if there was no need. */
    int (*refresh)(Run *run, Step *step);
    /* For `resources { purge }`: the titles of those that exist on the host. */
    int (*list)(Run *run, Host *host, const struct ResourceType *type, StrList *ret_titles);
} ResourceType;

/* Whether the resource has a behaviour of base/dialect.h. A YAML step behaves alike under every Puppet. */
static inline bool resource_behaves(const Run *run, const Resource *resource, Behaviour behaviour)
{
    return (resource->from_yaml ? dialect_default() : dialect_of(run))->has[behaviour];
}

static inline const ResourceType *resource_type(const Resource *resource)
{
    return (const ResourceType *)resource->schema;
}
