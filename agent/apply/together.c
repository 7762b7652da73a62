#include "apply/together.h"
#include "apply/step_span.h"
#include "types/chain.h"

/* A step that cannot be planned is left out, with what is chained to it. It meets that error again in its own
 * turn. */
static TurnList plan_all(Run *run, const TurnList *turns)
{
    TurnList differing = {0};
    Members failed = {0};
    FOR_EACH (turn, turns) {
        Step *step = &(*turn)->step;
        arena_safe_point(run);
        if (chain_follows_any(&failed, step))
            continue;
        SPAN_OF_STEP(step->resource, "plan");
        if (turn_plan(run, *turn) < 0) {
            error_take(run);
            vec_push(run, &failed, step);
        } else if (step->changes.count && !step->noop) {
            vec_push(run, &differing, *turn);
        }
    }
    return differing;
}

static int apply_all(Run *run, const TurnList *turns)
{
    Sharers members = {0};
    FOR_EACH (turn, turns)
        sharers_add(&members, (*turn)->step.resource);
    SPAN_OF_SHARERS(run, &members, "transaction");
    StepList steps = {0};
    FOR_EACH (turn, turns) {
        TRY(turn_put_on_record(run, *turn));
        vec_push(run, &steps, &(*turn)->step);
    }
    FOR_EACH (turn, turns) {
        (*turn)->tried_together = (*turn)->step.changes;
        (*turn)->changed_in_part = true;
    }
    return resource_type(steps.items[0]->resource)->apply_together(run, &steps);
}

const Error *together_act(Run *run, const TurnList *turns)
{
    TurnList differing = plan_all(run, turns);
    const Error *error = differing.count > 1 && apply_all(run, &differing) < 0 ? error_take(run) : NULL;
    /* A plan holds only until the host is changed. */
    bool holds = differing.count < 2;
    FOR_EACH (turn, turns) {
        (*turn)->has_plan &= holds;
        holds &= differing.count == 0 || *turn != differing.items[0];
    }
    return error;
}
