#include "apply/turn.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/span.h"
#include "types/params.h"

static bool has_verify(const Step *step)
{
    return resource_type(step->resource)->verify && param_is_set(step->resource, "verify");
}

Receipts turn_receipts(const Turn *turn)
{
    return (Receipts){.state = turn->receipts_state, .keys = &turn->owing->keys};
}

bool turn_is_notified(const Turn *turn)
{
    return resource_type(turn->step.resource)->refresh &&
           (turn->received.real || turn->received.simulated || turn->refresh_is_owed);
}

/* After its `plan` has failed. A provider may come with an earlier step, such as a package. */
static int plan_unseen(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    if (!step->lacks_provider || !step->host->is_behind_plan)
        return -1;
    log_warning(run, "%s: the plan lets it make any change, since before the earlier steps %s", step->path,
                error_message(run, error_take(run)).ptr);
    step->changes = (ChangeList){0};
    vec_push(run, &step->changes,
             (Change){.property = "ensure",
                      .kind = CHANGE_DEFINE,
                      .after = change_value(run, STR("as declared"))});
    turn->is_unseen = true;
    return 0;
}

int turn_plan(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    const ResourceType *type = resource_type(step->resource);
    if (turn->has_plan)
        return 0;
    step->changes = (ChangeList){0};
    Receipts receipts = turn_receipts(turn);
    if (turn->hold.kind != HOLD_NONE)
        TRY(hold_plan(run, &receipts, &turn->hold, turn_is_notified(turn), step));
    else if (type->plan && type->plan(run, step) < 0)
        TRY(plan_unseen(run, turn));
    if (turn->overseer && turn->overseer->sees_turn)
        TRY(turn->overseer->sees_turn(run, turn, turn->overseer->context));
    turn->has_plan = true;
    turn->watch.step = step;
    if (changes_are_alike(&step->changes, &turn->tried_together))
        turn->changed_in_part = false;
    return 0;
}

int turn_put_on_record(Run *run, Turn *turn)
{
    const Step *step = &turn->step;
    TRY(owing_record(run, turn->owing, step));
    Receipts receipts = turn_receipts(turn);
    if (step->resource->registration)
        TRY(receipts_void_stamp(run, &receipts, step->resource));
    if (has_verify(step))
        TRY(owing_store_verify(run, turn->owing, step, REFRESH_OWED));
    if (turn->trail && !resource_type(step->resource)->stages_writes)
        TRY(trail_note_step(run, turn->trail, step, turn->received.of_file));

    Host *host = step->host;
    host->first_change_ms = host->first_change_ms ?: clock_monotonic_ms();
    host->n_acts++;
    unit_files_watch(run, &host->unit_files, host->site->config);
    if (!resource_type(step->resource)->stages_writes)
        unit_files_load_changes(run, &host->unit_files);
    return 0;
}

static int apply(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    const ResourceType *type = resource_type(step->resource);
    SPAN(.kind = SPAN_WORK, .name = STR("change"));
    turn->changed_in_part |= step->changes.count > 1 && !type->stages_writes;
    TRY(turn_put_on_record(run, turn));
    turn->acted = true;
    if (type->apply(run, step) < 0) {
        if (!turn->changed_in_part && !type->stages_writes)
            turn->changed_in_part = read_back_has_moved(run, step);
        return -1;
    }
    turn->changed_in_part = true;
    return 0;
}

static int refresh_if_due(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    const ResourceType *type = resource_type(step->resource);
    bool refreshes_itself = step->changes.count > 0 && type->refreshes_itself;
    bool is_due = turn->received.real || turn->refresh_is_owed || refreshes_itself;
    turn->notified_itself = refreshes_itself && !step->noop;
    /* What only a `noop` step would have changed refreshes nothing for real. */
    if (!is_due && turn->received.simulated && step->changes.count == 0)
        step->noop = true;
    if (!is_due && !(turn->received.simulated && step->noop))
        return 0;

    SPAN(.kind = SPAN_WORK, .name = STR("refresh"));
    if (!step->noop) {
        TRY(turn_put_on_record(run, turn));
        turn->acted = true;
    }
    int refreshed = type->refresh(run, step);
    turn->refresh_failed = refreshed < 0;
    TRY(refreshed);
    turn->refreshed = refreshed > 0;
    return 0;
}

/* A step that has left the host as it found it calls for no refresh, not even its own. */
static int fail(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    step->was_taken_back = step->was_taken_back && !read_back_has_moved(run, step);
    if (step->was_taken_back)
        turn->changed_in_part = turn->notified_itself = false;
    return -1;
}

int turn_act(Run *run, Turn *turn)
{
    Step *step = &turn->step;
    const ResourceType *type = resource_type(step->resource);
    if (turn->hold.kind != HOLD_NONE)
        return step->changes.count > 0;
    bool verifies = has_verify(step) && !step->noop;
    step->is_unverified = verifies && owing_verify_from_earlier(run, turn->owing, step);
    if (step->changes.count && !step->noop && type->apply && apply(run, turn) < 0)
        return fail(run, turn);
    if (turn->tried_together.count)
        step->changes = turn->tried_together;
    if (type->refresh && !turn->is_unseen && refresh_if_due(run, turn) < 0)
        return fail(run, turn);

    bool changed = step->changes.count || turn->refreshed;
    if (verifies && (turn->acted || step->is_unverified)) {
        TRY(read_back_at_once(run, &turn->watch));
        if (!turn->watch.was_warned_of)
            TRY(owing_store_verify(run, turn->owing, step, REFRESH_DONE));
    } else if (type->read_back != READ_BACK_NEVER && changed && turn->acted) {
        TRY(read_back_at_once(run, &turn->watch));
    }
    return changed;
}
