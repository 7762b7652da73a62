/* A resource type: one file, which ends with REGISTER(types, its_type).
 * Planning changes nothing and applying follows the plan, so a dry run is the real run stopped early.
 * The applier puts the resource's place and name in front of any error. */
#pragma once

#include "base/dialect.h"
#include "catalog/catalog.h"
#include "catalog/site.h"
#include "types/change.h"
#include "types/service/unit_files.h"

typedef struct State State;
typedef struct Writer Writer;

/* What the steps of one run share. */
typedef struct Host {
    Site *site;
    Catalog *catalog;
    TagFilter tags;      /* Which steps the run takes. */
    Writer *writer;      /* NULL in a dry run and under `agent check`. */
    State *state;        /* Or NULL. Only a step that has a writer may change it. */
    bool is_real_run;    /* Known before there is a writer. */
    bool is_rehearsal;   /* What it changes is thrown away. */
    bool starlingx;      /* Behave as StarlingX's patched Puppet does. */
    bool show_diffs;     /* Plans should carry diffs. */
    bool mismatch_warns; /* What a read-back finds fails no step. */
    bool is_stopped;     /* A provider has ended the run, so the remaining steps are left out. */
    /* A plan that binds is being made, and an earlier step would have changed the host by now. */
    bool is_behind_plan;
    bool has_held_back; /* A step would have changed something, but for a dry run or `noop`. */
    Map caches;         /* For a type's own use, under its name. */
    UnitFiles unit_files;
    int64_t first_change_ms; /* On the monotonic clock; 0 until a step is about to change something. */
    size_t n_acts; /* How often a step was about to change something: what was read before may be stale. */
} Host;

/* One resource on its way through a run. */
typedef struct Step {
    Host *host;
    const Resource *resource;
    bool noop;           /* Only `plan` will be called. */
    bool lacks_provider; /* Set by a `plan` that fails for want of what another step may yet install. */
    bool only_stages;    /* What its type's hook of this name has said. */
    const char *sandbox; /* The profile for the commands that it starts. */
    const char *path;    /* "/Stage[main]/Ntp/Exec[restart]", which starts its log lines. */
    ChangeList changes;
    VEC(struct Claim *) claims; /* What it holds of files, for drift and why. */
    void *plan;                 /* The type's own, from `plan` to `apply` and `refresh`. */
    /* Set while `plan` is called to read a step back: that step as it was taken, with its own plan. */
    const struct Step *taken;
    /* Set by `plan`, `apply` or `refresh`: what was just started may yet die, so the last look waits. */
    bool needs_settling;
    int64_t settles_at_ms; /* With that: it waits at least until this time on the monotonic clock. */
    bool is_unverified;    /* An earlier run has acted on it, and its `verify` has not passed since. */
    /* Set by an `apply` or `refresh` that fails, having undone all of the step. */
    bool was_taken_back;
    bool refresh_was_idle;   /* Set by a `refresh` that had nothing to do, and is passed on all the same. */
    bool needs_finish;       /* Set by any hook, to have the type's `finish` called. */
    const char *left_out_by; /* If it is left out: "tags", "its schedule" or the like. */
} Step;

typedef VEC(Step *) StepList;

/* When `plan` is called again, to see that the host is as asked. A change or an error in that plan is a
 * mismatch, which apply/read_back.h judges. */
typedef enum ReadBack {
    READ_BACK_NEVER,
    READ_BACK_AT_ONCE,    /* After the step has changed something, or was refreshed. */
    READ_BACK_AT_END_TOO, /* Also after the last step, since any later step may undo it. */
} ReadBack;

typedef struct Relation {
    RelationKind kind;
    const Resource *other;
    bool yields; /* Puppet does not have it, so it is dropped where it would close a cycle. */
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
    bool validates_while_waiting; /* So can its `validate` and `lint`. */
    ReadBack read_back;
    /* Before any change, and after the kinds in the schema were checked: refuse what can never work. */
    int (*validate)(Run *run, Host *host, const Resource *resource);
    /* For a type that keeps its own copy of a resource: the postponed attributes now have values. Its
     * `validate` is then called again. Any other type's `validate` waits for those values. */
    int (*renew)(Run *run, Host *host, const Resource *resource);
    /* For `agent check` alone: slower checks, such as shell syntax. Logs warnings; fails on an error. */
    int (*lint)(Run *run, Host *host, const Resource *resource);
    /* Before any change: add resources with catalog_add. They get this one's containers and relations. */
    int (*generate)(Run *run, Host *host, Resource *resource);
    /* Whether those come before this one, and not after it. */
    bool (*generates_ahead)(Run *run, Host *host, const Resource *resource);
    /* Like `generate`, when the step's turn has come, before its `plan`, so with the host as earlier steps
     * left it. They are taken after this step and before what follows it, and may have no relationships of
     * their own. */
    int (*expand)(Run *run, Step *step);
    /* Puppet's automatic relationships. One that an explicit relationship contradicts is dropped. */
    int (*relate)(Run *run, Host *host, const Resource *resource, RelationList *relations);
    /* The other resources, of any class, that decide what this one does, as fragments do for a concat. */
    ResourceList (*contributors)(Run *run, Host *host, const Resource *resource);
    /* For a type without stages_writes: whether this step, which is not planned yet, will start no command
     * and only stage writes. Such steps of one type, in a row, share a batch. */
    bool (*only_stages)(Run *run, const Step *step);
    /* Reads the host and pushes a Change for each difference. */
    int (*plan)(Run *run, Step *step);
    /* Called if the plan has changes. */
    int (*apply)(Run *run, Step *step);
    /* Whether two steps, which follow each other with no relationship and are not planned yet, may share a
     * transaction. */
    bool (*joins)(Run *run, const Step *first, const Step *next);
    /* Makes the planned changes of two or more such steps at once, and may leave any of them out. Then each
     * is planned again, and one that still differs gets its own `apply`, and so its own error. An error from
     * here fails steps only if none was left to try. */
    int (*apply_together)(Run *run, const StepList *steps);
    /* Called after those, once, if something that it subscribes to changed. Under step->noop it must
     * change nothing. 1 if it acted or would act, 0 if there was no need. */
    int (*refresh)(Run *run, Step *step);
    /* For a type that cannot be read back by planning it again. Called for a resource that sets the attribute
     * `verify`, after its `apply` or `refresh` or if it `is_unverified`. A failure is a mismatch. */
    int (*verify)(Run *run, const Step *step);
    /* With READ_BACK_AT_END_TOO: the step has succeeded in a real run, and the last look is over. */
    void (*conclude)(Run *run, const Step *step);
    /* After the last step, for one that `needs_finish`, whatever became of it. An error fails the run. */
    int (*finish)(Run *run, Step *step);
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
