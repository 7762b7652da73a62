#include "apply/turn.h"

bool turn_is_notified(const Turn *turn)
{
    return resource_type(turn->step.resource)->refresh &&
           (turn->received.real || turn->received.simulated || turn->refresh_is_owed);
}

int turn_plan(Run *run, Turn *turn)
{
    const ResourceType *type = resource_type(turn->step.resource);
    return type->plan ? type->plan(run, &turn->step) : 0;
}

/* Calls a type's `apply` or `refresh`, once all that must outlive a kill is on record. */
static int call(Run *run, Turn *turn, int (*action)(Run *, Step *))
{
    Step *step = &turn->step;
    if (step->noop)
        return action(run, step);
    TRY(owing_record(run, turn->owing, step));
    if (turn->trail && !resource_type(step->resource)->stages_writes)
        TRY(trail_note_step(run, turn->trail, step, turn->received.of_file));
    return action(run, step);
}

int turn_act(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    const ResourceType *type = resource_type(step->resource);
    bool has_changes = step->changes.count > 0;
    if (has_changes && !step->noop && type->apply) {
        turn->changed_in_part = step->changes.count > 1 && !type->stages_writes;
        TRY(call(run, turn, type->apply));
        turn->changed_in_part = true;
    }
    if (!type->refresh)
        return step->changes.count > 0;

    bool refreshes_itself = has_changes && type->refreshes_itself;
    bool is_due = turn->received.real || turn->refresh_is_owed || refreshes_itself;
    turn->notified_itself = refreshes_itself && !step->noop;
    /* What only a `noop` step would have changed refreshes nothing for real. */
    if (!is_due && turn->received.simulated && !has_changes)
        step->noop = true;
    if (is_due || (turn->received.simulated && step->noop)) {
        int acted = call(run, turn, type->refresh);
        TRY(acted);
        turn->refreshed = acted > 0;
    }
    return step->changes.count || turn->refreshed;
}
