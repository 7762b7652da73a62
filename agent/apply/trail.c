#include "apply/trail.h"
#include "base/path.h"
#include "base/secrets.h"
#include "request/names.h"
#include "state/files/ledger.h"
#include "state/files/repairs.h"
#include "types/params.h"
#include "types/preview.h"

#include <string.h>

/* What is stored is printed by commands that do not know the site's secrets. */
static const char *masked(Run *run, const char *text)
{
    return secrets_found_in(run, str_from(text)) ? str_c(run, secrets_mask(run, str_from(text))) : text;
}

static Author author_of(Run *run, void *owner, const char *path)
{
    const Step *step = owner;
    /* A step that removes a tree, or tidies one, has not planned each file in it. */
    bool hidden = path && (preview_hidden_parts(run, step->host, path) & HIDDEN_DIFF);
    return (Author){.step = masked(run, step->path),
                    .class_name = shapes_class_name(run, step->resource),
                    .hides_diffs = hidden || preview_hides_step(run, step)};
}

int trail_begin(Run *run, State *state, int64_t run_number, Recipe recipe, Trail **ret_trail)
{
    Trail *trail = NEW(run, Trail);
    *trail = (Trail){.state = state, .number = run_number, .recipe = recipe};
    Str description;
    TRY(recipe_to_text(run, &recipe, &description));
    TRY(tracker_open(run, state, run_number, description, &trail->tracker));
    *ret_trail = trail;
    return 0;
}

void trail_follow(Trail *trail, Writer *writer)
{
    tracker_observe(trail->tracker, writer, author_of, false);
}

int trail_note_step(Run *run, Trail *trail, const Step *step, bool notified)
{
    unsigned flags = (step->changes.count ? 0 : RECORD_WAS_RIGHT) |
                     (notified && resource_type(step->resource)->refresh ? RECORD_NOTIFIED : 0);
    return journal_add_step(run, tracker_journal(trail->tracker), author_of(run, (void *)step, NULL),
                            str_c(run, step->resource->type), flags);
}

/* The ledger. */

static const char *file_of(Run *run, SourcePos pos)
{
    const char *path = pos.source ? pos.source->path : "";
    return strchr(path, '/') && path[0] != '/' ? path_absolute(run, path) : path;
}

/* `classes` is by the resources' index. */
static LedgerClass *class_of(LedgerClass **classes, const Resource *resource)
{
    const Resource *class = resource_class(resource);
    return class ? classes[class->index] : NULL;
}

static LedgerClass *new_class(Run *run, const Trail *trail, const Resource *resource)
{
    const Request *request = &trail->recipe.request;
    const char *source = request_source(request, state_config(trail->state));
    LedgerClass *class = NEW(run, LedgerClass);
    *class = (LedgerClass){.name = shapes_class_name(run, resource), .scope = "", .whole = true};
    if (strcmp(class->name, NAME_OF_MAIN_CLASS) == 0 && source) {
        /* Each -e is another manifest, so none of them drops the claims of another. */
        class->scope = request->code ? source : path_absolute(run, source);
        class->whole = !request->code;
    } else if (strcmp(class->name, NAME_OF_MAIN_CLASS) == 0) {
        /* A run of classes alone says nothing of what a site's own manifests manage. */
        class->whole = request->classes.count == 0;
    }
    return class;
}

static void add_reads(Run *run, LedgerClass *class, const Resource *resource, Map *seen)
{
    FOR_EACH (read, &resource->reads) {
        Str key = str_format(run, "%s %.*s %s", class->name, STR_ARG(read->key), pos_text(run, read->pos));
        if (!map_has(seen, key))
            vec_push(run, &class->reads,
                     (LedgerRead){.key = str_c(run, read->key),
                                  .file = file_of(run, read->pos),
                                  .line = read->pos.line});
        map_set(run, seen, key, read);
    }
}

/* A class's part in a step. */
typedef struct Stake {
    LedgerClass *class;
    SourcePos pos;
    unsigned foreign_aspects; /* What only other classes ask of a directory that they share. */
} Stake;

static void add_step(Run *run, const Trail *trail, const Stake *stake, const StepOutcome *outcome)
{
    const Step *step = &outcome->step;
    LedgerClass *class = stake->class;
    SourcePos pos = stake->pos;
    if (outcome->status != STEP_UNCHANGED && outcome->status != STEP_CHANGED) {
        class->whole = false;
        return;
    }
    const char *path = masked(run, step->path);
    vec_push(run, &class->steps, path);
    if (outcome->status == STEP_CHANGED)
        tracker_vouch(run, trail->tracker, class->name, path, class->scope);
    const char *label = step->claims.count > 0 ? masked(run, resource_label(run, step->resource)) : NULL;
    FOR_EACH (claim, &step->claims) {
        /* The next run stages it all anew, which is no drift. */
        if (path_is_within(str_from((*claim)->path), STR(SITE_STAGING_FOLDER)))
            continue;
        LedgerClaim stored = {
            .claim = **claim, .step = path, .label = label, .file = file_of(run, pos), .line = pos.line};
        stored.claim.aspects &= ~stake->foreign_aspects;
        if (secrets_found_in(run, str_from(stored.claim.path)))
            stored.claim.aspects |= CLAIM_SECRET_PATH;
        vec_push(run, &class->claims, stored);
    }
}

static unsigned aspects_set_by(const Resource *declared)
{
    return (param_is_set(declared, "owner") ? CLAIM_OWNER : 0) |
           (param_is_set(declared, "group") ? CLAIM_GROUP : 0) |
           (param_is_set(declared, "mode") ? CLAIM_MODE : 0);
}

/* Each class that declares the step claims what it asks for itself, once. */
static void add_step_to_classes(Run *run, const Trail *trail, LedgerClass **classes,
                                const StepOutcome *outcome)
{
    const Resource *resource = outcome->step.resource;
    if (resource->shares.count == 0) {
        Stake stake = {.class = class_of(classes, resource), .pos = resource->pos};
        if (stake.class)
            add_step(run, trail, &stake, outcome);
        return;
    }
    Map stakes = {0};
    FOR_EACH (declared, &resource->shares) {
        LedgerClass *class = class_of(classes, *declared);
        Stake *stake = map_get(&stakes, str_from(class->name));
        if (!stake) {
            stake = NEW(run, Stake);
            *stake =
                (Stake){.class = class, .pos = (*declared)->pos, .foreign_aspects = aspects_set_by(resource)};
            map_set(run, &stakes, str_from(class->name), stake);
        }
        stake->foreign_aspects &= ~aspects_set_by(*declared);
    }
    FOR_EACH (stake, &stakes)
        add_step(run, trail, stake->value, outcome);
}

static Str owner_name(Run *run, const Trail *trail, const LedgerClass *class)
{
    return tracker_class_of(run, trail->state,
                            &(LedgerClaim){.class_name = class->name, .scope = class->scope});
}

static int store_class(Run *run, const Trail *trail, const LedgerClass *class)
{
    if (class->claims.count > 0)
        TRY(repairs_note_run(run, trail->state, owner_name(run, trail, class), &trail->recipe.request,
                             trail->recipe.origin));
    return ledger_store_class(run, trail->state, class);
}

static int forget_failed_runs(Run *run, const Trail *trail, LedgerClass **classes, const Outcome *outcome)
{
    FOR_EACH (step, &outcome->steps) {
        if (step->status != STEP_FAILED)
            continue;
        FOR_EACH (container, &step->step.resource->containers)
            if (class_of(classes, *container))
                TRY(repairs_forget_run(run, trail->state,
                                       owner_name(run, trail, class_of(classes, *container))));
    }
    return 0;
}

int trail_store_claims(Run *run, const Trail *trail, const Catalog *catalog, const Outcome *outcome)
{
    const ResourceList *resources = &catalog->resources;
    LedgerClass **classes = NEW_ARRAY(run, LedgerClass *, resources->count);
    FOR_EACH (resource, resources)
        if ((*resource)->kind == RESOURCE_CLASS)
            classes[(*resource)->index] = new_class(run, trail, *resource);
    FOR_EACH (step, &outcome->steps)
        add_step_to_classes(run, trail, classes, step);
    Map seen = {0};
    FOR_EACH (resource, resources) {
        LedgerClass *class = (*resource)->reads.count > 0 ? class_of(classes, *resource) : NULL;
        if (class && class->claims.count > 0)
            add_reads(run, class, *resource, &seen);
    }

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, trail->state, STATE_LAZY, &transaction));
    bool needs_sweep = false;
    for (size_t i = 0; i < resources->count; i++) {
        int stored = classes[i] ? store_class(run, trail, classes[i]) : 0;
        TRY(stored);
        needs_sweep |= stored;
    }
    TRY(forget_failed_runs(run, trail, classes, outcome));
    if (needs_sweep)
        TRY(ledger_sweep(run, trail->state));
    return state_commit(run, &transaction);
}

int trail_finish(Run *run, Trail *trail)
{
    if (tracker_finish(run, trail->tracker) < 0)
        return error_wrap(run, NO_POS, "cannot record the files that the run manages");
    return 0;
}
