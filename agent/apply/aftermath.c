#include "apply/aftermath.h"
#include "base/secrets.h"

bool aftermath_lists(Run *run, const StrList *paths, const Step *step)
{
    return paths->count && str_list_has(paths, secrets_mask(run, str_from(step->path)));
}

int aftermath_prepare_turn(Run *run, const Aftermath *aftermath, Turn *turn)
{
    turn->refresh_is_owed |= aftermath_lists(run, &aftermath->due, &turn->step);
    turn->was_restored = aftermath_lists(run, &aftermath->restored, &turn->step);
    /* Should the run fail before the refresh, the next one makes it. */
    return turn->was_restored ? owing_record(run, turn->owing, &turn->step) : 0;
}

static StrList without(Run *owner, const StrList *paths, const Map *walked)
{
    StrList rest = {0};
    FOR_EACH (path, paths)
        if (!map_has(walked, *path))
            vec_push(owner, &rest, *path);
    return rest;
}

void aftermath_strike_off(Run *owner, Run *run, Aftermath *aftermath, const Outcome *outcome)
{
    Map walked = {0};
    FOR_EACH (step, &outcome->steps)
        map_set(run, &walked, secrets_mask(run, str_from(step->step.path)), NULL);
    aftermath->restored = without(owner, &aftermath->restored, &walked);
    aftermath->due = without(owner, &aftermath->due, &walked);
}
