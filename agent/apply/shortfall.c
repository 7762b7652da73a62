#include "apply/shortfall.h"
#include "apply/reference.h"
#include "base/log.h"
#include "request/names.h"
#include "sys/inputs.h"

static void spoil(ClassOutcome *class, const Error *error)
{
    class->succeeded = false;
    if (!class->error)
        class->error = error;
}

static void fail_run(Run *run, const Error *error, Outcome *outcome)
{
    log_error(run, error);
    if (!outcome->error)
        outcome->error = error;
}

/* Takes the run's error. A manual run ends as under Puppet, and only settles nothing. */
static const Error *fall_short(Run *run, const Request *request, Outcome *outcome)
{
    const Error *error = error_take(run);
    outcome->falls_short = true;
    if (request_is_binding(request) && !outcome->error)
        fail_run(run, error, outcome);
    return error;
}

void shortfall_fail_all(Run *run, Outcome *outcome)
{
    const Error *error = error_take(run);
    fail_run(run, error, outcome);
    FOR_EACH (class, &outcome->classes)
        spoil(class, error);
}

static int check_nothing_held_back(Run *run, const Outcome *outcome)
{
    FOR_EACH (step, &outcome->steps)
        if (step->status == STEP_WOULD_CHANGE || step->status == STEP_LEFT_OUT)
            return error_set(run, step->step.resource->pos, "%s: not applied, because of %s", step->step.path,
                             step->status == STEP_LEFT_OUT ? step->step.left_out_by : "noop");
    /* A run by Puppet has counts, and no steps. */
    if (outcome->counts[STEP_WOULD_CHANGE] + outcome->counts[STEP_LEFT_OUT])
        return error_set(run, NO_POS, "not all applied, because of %s",
                         outcome->counts[STEP_WOULD_CHANGE] ? "noop" : "tags or a schedule");
    FOR_EACH (class, &outcome->classes)
        if (!class->succeeded)
            return error_set(run, NO_POS, "%.*s: not all applied, because of noop or tags",
                             STR_ARG(class->name));
    return 0;
}

/* As when one class fetches the data that another uses. What makes no difference to a class does not count
 * against it. */
static void recheck_inputs(Run *run, const Request *request, const Agenda *agenda, Outcome *outcome)
{
    InputChanges changes = inputs_check(run, inputs_pack_site(run), &(size_t){SIZE_MAX});
    if (!changes.first)
        return;
    struct Inputs *own = run->inputs;
    inputs_start(run);
    const Shapes *now = changes.module_source || !agenda ? NULL : reference_compile(run, agenda, request);
    run->inputs = own;

    VEC(ClassOutcome *) stale = {0};
    FOR_EACH (class, &outcome->classes)
        if (!now || !reference_agrees(run, now, &agenda->shapes, class->name))
            vec_push(run, &stale, class);
    if (now && stale.count == 0 && reference_agrees(run, now, &agenda->shapes, STR(NAME_OF_MAIN_CLASS)))
        return;
    error_set(run, NO_POS, "'%s' changed during the run, which applied it as it was before; apply again",
              changes.module_source ?: changes.first);
    const Error *error = fall_short(run, request, outcome);
    FOR_EACH (class, &stale)
        spoil(*class, error);
}

void shortfall_find(Run *run, const Request *request, const Agenda *agenda, bool rechecks_inputs,
                    Outcome *outcome)
{
    if (request_is_binding(request) && !outcome->error && check_nothing_held_back(run, outcome) < 0)
        shortfall_fail_all(run, outcome);
    if (run->log && run->log->site_error) {
        error_set(run, NO_POS, "an error was logged: %s", run->log->site_error);
        const Error *error = fall_short(run, request, outcome);
        FOR_EACH (class, &outcome->classes)
            spoil(class, error);
    }
    if (rechecks_inputs)
        recheck_inputs(run, request, agenda, outcome);
}
