#include "apply/undo/refresh.h"
#include "apply/walk.h"
#include "base/secrets.h"

static bool is_listed(Run *run, const StrList *masked_paths, const Step *step)
{
    return masked_paths->count && str_list_has(masked_paths, secrets_mask(run, str_from(step->path)));
}

static int refresh_only(Run *run, Turn *turn, const void *context)
{
    const Aftermath *aftermath = context;
    Step *step = &turn->step;
    turn->refresh_is_owed = is_listed(run, &aftermath->due, step);
    if (!turn_is_notified(turn))
        return is_listed(run, &aftermath->restored, step);
    TRY(turn_plan(run, turn));
    if (!is_listed(run, &aftermath->mended, step)) {
        turn->watch.waived = step->changes;
        step->changes = (ChangeList){0};
    }
    return turn_act(run, turn);
}

int refresh_subscribers(Run *run, Agenda *agenda, const Request *request, const Aftermath *aftermath,
                        Outcome *outcome)
{
    WalkTerms terms = {.request = request, .take_turn = refresh_only, .context = aftermath};
    return walk_agenda(run, agenda, terms, outcome);
}
