/* A class may get its parameters from the one that declares it, and its files may refresh another's service.
 * So a part of a request is applied only once both are compiled and found to agree. */
#include "apply/repair.h"
#include "apply/subscribers.h"
#include "base/log.h"
#include "request/names.h"
#include "state/files/drift.h"
#include "state/files/repairs.h"
#include "state/files/tracker.h"

#include <assert.h>
#include <string.h>

static int has_drift(Run *run, State *state, Str class)
{
    Baseline baseline;
    TRY(drift_load(run, state, &baseline));
    DriftCheck check = {.config = state_config(state), .baseline = &baseline};
    FOR_EACH (stored, &baseline.claims)
        if (str_equal(tracker_class_of(run, state, stored), class) &&
            drift_differences(run, &check, &stored->claim).count > 0)
            return 1;
    return 0;
}

int repair_aim(Run *run, State *state, Job *job)
{
    assert(job->request.classes.count == 1);
    Str class = job->request.classes.items[0];
    Request request;
    const char *obstacle;
    TRY(repairs_find_request(run, state, class, &request, &obstacle));
    int has_drifted = has_drift(run, state, class);
    TRY(has_drifted);
    if (obstacle || !has_drifted)
        return error_set(run, NO_POS, "the repair is called off: %s",
                         obstacle ?: "its files are right again");
    request.number = job->request.number;
    job->request = request;
    return 0;
}

/* From the label of each step to the number of steps that it refreshes. */
static Map count_subscribers(Run *run, Agenda *agenda)
{
    Map counts = {0};
    Subscribers subscribers = {0};
    FOR_EACH (resource, &agenda->host->catalog->resources) {
        Vertex *vertex =
            (*resource)->kind == RESOURCE_PLAIN ? graph_span(&agenda->graph, *resource).start : NULL;
        if (!vertex)
            continue;
        size_t *count = NEW(run, size_t);
        *count = subscribers_of(run, &subscribers, vertex).count;
        map_set(run, &counts, str_from(resource_label(run, *resource)), count);
    }
    return counts;
}

static bool refreshes_alike(Run *run, Agenda *whole, Agenda *part)
{
    Map all = count_subscribers(run, whole), own = count_subscribers(run, part);
    FOR_EACH (step, &own) {
        const size_t *count = map_get(&all, step->key);
        if (!count || *count != *(const size_t *)step->value)
            return false;
    }
    return true;
}

static bool has_same_steps(Run *run, const Agenda *whole, const Agenda *part, bool has_manifest)
{
    FOR_EACH (class, &part->shapes.classes)
        if ((has_manifest || !str_is(class->key, NAME_OF_MAIN_CLASS)) &&
            !str_is(str_from(shapes_digest(run, &whole->shapes, class->key)),
                    shapes_digest(run, &part->shapes, class->key)))
            return false;
    return true;
}

/* To write a file anew would lose the line that a class which is left out has put in it. */
static bool splits_a_file(const LedgerClaims *claims, const Agenda *part)
{
    for (size_t i = 1; i < claims->count; i++) {
        const LedgerClaim *one = &claims->items[i - 1], *other = &claims->items[i];
        if (strcmp(one->claim.real_path, other->claim.real_path) == 0 &&
            (!*one->scope && shapes_has(&part->shapes, str_from(one->class_name))) !=
                (!*other->scope && shapes_has(&part->shapes, str_from(other->class_name))))
            return true;
    }
    return false;
}

static Job job_of_part(Run *run, const Job *job, Str class)
{
    Job part = *job;
    part.request.manifest = NULL;
    part.request.classes = (StrList){0};
    vec_push(run, &part.request.classes, class);
    return part;
}

/* `run` is that of `whole`, which keeps the digests that are asked of it. */
static bool will_do(Run *run, const Job *job, Agenda *whole, const LedgerClaims *claims, Str class)
{
    AUTO_RUN Run trial = {0};
    trial.log = NEW(&trial, Log);
    Agenda *part;
    return job_prepare(&trial, job, NULL, &part) == 0 && shapes_has(&part->shapes, class) &&
           !splits_a_file(claims, part) &&
           has_same_steps(run, whole, part, job->config->paths.entry_manifest != NULL) &&
           refreshes_alike(run, whole, part);
}

int repair_narrow(Run *run, State *state, Str class, Job *job)
{
    const StrList *asked = &job->request.classes;
    if (!name_is_class(class) || str_is(class, NAME_OF_MAIN_CLASS) ||
        (asked->count == 1 && str_equal(name_of_class(run, asked->items[0]), class)))
        return 0;
    LedgerClaims claims;
    TRY(ledger_all_claims(run, state, &claims));
    /* If it does not compile, the run is to say so, or to hand it to Puppet. */
    AUTO_RUN Run trial = {0};
    trial.log = NEW(&trial, Log);
    Agenda *whole;
    if (job_prepare(&trial, job, NULL, &whole) < 0)
        return 0;
    /* The class has left the request. This run mends the file if another has taken it over; no further would.
     */
    if (!shapes_has(&whole->shapes, class))
        return repairs_forget_run(run, state, class);

    StrList candidates = {0};
    vec_push(run, &candidates, class);
    FOR_EACH (each, asked) {
        Str name = name_of_class(run, *each);
        if (asked->count > 1 && candidates.count == 1 && !str_equal(name, class) &&
            str_list_has(shapes_closure(&trial, &whole->shapes, name), class))
            vec_push(run, &candidates, name);
    }
    FOR_EACH (candidate, &candidates) {
        Job part = job_of_part(run, job, *candidate);
        if (will_do(&trial, &part, whole, &claims, class)) {
            *job = part;
            break;
        }
    }
    return 0;
}
