#include "apply/undo.h"

#include "apply/undo/rollback.h"
#include "apply/walk.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secrets.h"
#include "request/names.h"
#include "state/files/ledger.h"
#include "types/params.h"
#include "types/preview.h"

#include <string.h>

/* The scope of what -e manages. Each is another manifest, so none of them drops the claims of another. */
#define CODE_SCOPE "-e"

struct Undo {
    const Job *job;
    State *state;
    Host *host;
    int64_t number;
    Recipe recipe;
    Tracker *tracker;
};

/* What is stored is printed by commands that do not know the site's secrets. */
static const char *masked(Run *run, const char *text)
{
    return secrets_found_in(run, str_from(text)) ? str_c(run, secrets_mask(run, str_from(text))) : text;
}

static Author author_of(Run *run, void *owner)
{
    const Step *step = owner;
    const Resource *resource = step->resource;
    Author author = {masked(run, step->path), recipe_class_name(run, resource),
                     preview_is_refused(run, resource)};
    FOR_EACH (attribute, &resource->attributes)
        author.hides_diffs |= value_holds_sensitive(attribute->value);
    return author;
}

int undo_begin(Run *run, const Job *job, State *state, Host *host, int64_t run_number, Undo **ret_undo)
{
    Undo *undo = NEW(run, Undo);
    *undo = (Undo){job, state, host, run_number, recipe_of_run(run, job, host->catalog)};
    Str description;
    TRY(recipe_to_text(run, &undo->recipe, &description));
    TRY(tracker_open(run, state, run_number, description, &undo->tracker));
    tracker_observe(undo->tracker, host->writer, author_of, false);
    *ret_undo = undo;
    return 0;
}

int undo_note_step(Run *run, Undo *undo, const Step *step, bool notified)
{
    unsigned flags = (step->changes.count ? 0 : RECORD_WAS_RIGHT) |
                     (notified && resource_type(step->resource)->refresh ? RECORD_NOTIFIED : 0);
    return journal_add_step(run, tracker_journal(undo->tracker), author_of(run, (void *)step),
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

static LedgerClass *new_class(Run *run, const Job *job, const Resource *resource)
{
    LedgerClass *class = NEW(run, LedgerClass);
    *class = (LedgerClass){recipe_class_name(run, resource), .scope = "", .whole = true};
    if (strcmp(class->name, NAME_OF_MAIN_CLASS) == 0 &&
        (job->request.code || request_manifest(&job->request, job->config))) {
        class->scope =
            job->request.code ? CODE_SCOPE : path_absolute(run, request_manifest(&job->request, job->config));
        class->whole = !job->request.code;
    }
    return class;
}

static void add_reads(Run *run, LedgerClass *class, const Resource *resource, Map *seen)
{
    FOR_EACH (read, &resource->reads) {
        Str key = str_format(run, "%s %.*s %s", class->name, STR_ARG(read->key), pos_text(run, read->pos));
        if (!map_has(seen, key))
            vec_push(run, &class->reads,
                     (LedgerRead){str_c(run, read->key), file_of(run, read->pos), read->pos.line});
        map_set(run, seen, key, read);
    }
}

static void add_step(Run *run, const Undo *undo, LedgerClass *class, const StepOutcome *outcome)
{
    const Step *step = &outcome->step;
    if (outcome->status != STEP_UNCHANGED && outcome->status != STEP_CHANGED) {
        class->whole = false;
        return;
    }
    const char *path = masked(run, step->path);
    vec_push(run, &class->steps, path);
    if (outcome->status == STEP_CHANGED)
        tracker_vouch(run, undo->tracker, path);
    SourcePos pos = step->resource->pos;
    const char *label = step->claims.count > 0 ? masked(run, resource_label(run, step->resource)) : NULL;
    FOR_EACH (claim, &step->claims) {
        /* The next run stages it all anew, which is no drift. */
        if (path_is_within(str_from((*claim)->path), STR(SITE_STAGING_FOLDER)))
            continue;
        LedgerClaim stored = {
            .claim = **claim, .step = path, .label = label, .file = file_of(run, pos), .line = pos.line};
        if (secrets_found_in(run, str_from(stored.claim.path)))
            stored.claim.aspects |= CLAIM_SECRET_PATH;
        vec_push(run, &class->claims, stored);
    }
}

static int store_claims(Run *run, const Undo *undo, const Outcome *outcome)
{
    const ResourceList *resources = &undo->host->catalog->resources;
    LedgerClass **classes = NEW_ARRAY(run, LedgerClass *, resources->count);
    FOR_EACH (resource, resources)
        if ((*resource)->kind == RESOURCE_CLASS)
            classes[(*resource)->index] = new_class(run, undo->job, *resource);
    FOR_EACH (step, &outcome->steps)
        if (class_of(classes, step->step.resource))
            add_step(run, undo, class_of(classes, step->step.resource), step);
    Map seen = {0};
    FOR_EACH (resource, resources) {
        LedgerClass *class = (*resource)->reads.count > 0 ? class_of(classes, *resource) : NULL;
        if (class && class->claims.count > 0)
            add_reads(run, class, *resource, &seen);
    }

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, undo->state, STATE_LAZY, &transaction));
    bool written = false;
    for (size_t i = 0; i < resources->count; i++) {
        int stored = classes[i] ? ledger_store_class(run, undo->state, classes[i]) : 0;
        TRY(stored);
        written |= stored;
    }
    if (written)
        TRY(ledger_sweep(run, undo->state));
    return state_commit(run, &transaction);
}

/* --rollback-on-failure. */

static int refresh_subscribers(Run *run, const Undo *undo, const Graph *graph, const RestorePlan *plan)
{
    FOR_EACH (file, &plan->files)
        if (file->failed)
            return error_set(run, NO_POS, "not all files were restored, and nothing was refreshed");
    StrList steps = restore_steps(run, plan);
    Job job = *undo->job;
    job.changed_steps = &steps;
    job.mended_steps = plan->restarted;
    Outcome refreshes = {0};
    undo->host->writer = writer_new(run, job.config->paths.state);
    tracker_observe(undo->tracker, undo->host->writer, author_of, false);
    int result = walk_graph(run, &job, undo->host, graph, NULL, NULL, &refreshes);
    writer_close(undo->host->writer);
    return result;
}

static int roll_back(Run *run, const Undo *undo, const Graph *graph, Outcome *outcome)
{
    Journal journal;
    Rollback rollback = {.undone_run = undo->number, .run = undo->number};
    if (journal_is_empty(tracker_journal(undo->tracker)))
        return 0;
    int found = journal_read(run, undo->job->config, undo->number, &journal);
    if (found <= 0)
        return found < 0 ? -1 : error_set(run, NO_POS, "the run's journal is gone");
    log_notice(run, "Rolling back run %lld", (long long)undo->number);
    TRY(restore_plan(run, &journal, false, &rollback.plan));
    TRY(rollback_restore(run, undo->state, undo->tracker, &undo->recipe, &rollback));

    Map undone = {0};
    FOR_EACH (name, &rollback.classes)
        map_set(run, &undone, *name, name);
    FOR_EACH (class, &outcome->classes) {
        if (class->succeeded && map_has(&undone, class->name)) {
            run->error = outcome->error;
            error_wrap(run, NO_POS, "rolled back after a failure");
            *class = (ClassOutcome){.name = class->name, .error = error_take(run)};
        }
    }
    return refresh_subscribers(run, undo, graph, &rollback.plan);
}

int undo_finish(Run *run, Undo *undo, const Graph *graph, Outcome *outcome)
{
    writer_close(undo->host->writer);
    const Error *error = store_claims(run, undo, outcome) < 0 ? error_take(run) : NULL;
    if (outcome->error && undo->job->rollback_on_failure && roll_back(run, undo, graph, outcome) < 0) {
        error_wrap(run, NO_POS, "cannot roll back");
        error = error_take(run);
    }
    if (!error && tracker_finish(run, undo->tracker) < 0)
        return error_wrap(run, NO_POS, "cannot record the files that the run manages");
    run->error = error;
    return error ? -1 : 0;
}
