#include "apply/read_back.h"
#include "apply/step_span.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/span.h"

#include <poll.h>
#include <string.h>

static int plan_again(Run *run, const Step *step, Step *ret_again)
{
    *ret_again = (Step){.host = step->host,
                        .resource = step->resource,
                        .sandbox = step->sandbox,
                        .path = step->path,
                        .taken = step};
    return resource_type(step->resource)->plan(run, ret_again);
}

static bool is_waived(const StepWatch *watch, const Change *change)
{
    FOR_EACH (waived, &watch->waived)
        if (strcmp(waived->property, change->property) == 0)
            return true;
    return false;
}

static int look(Run *run, StepWatch *watch)
{
    Step *step = watch->step, again;
    const ResourceType *type = resource_type(step->resource);
    if (type->verify)
        return type->verify(run, step);
    TRY(plan_again(run, step, &again));
    if (again.needs_settling) {
        step->needs_settling = true;
        step->settles_at_ms = MAX_OF(step->settles_at_ms, again.settles_at_ms);
        watch->seen_at_ms = clock_monotonic_ms();
    }
    StrList differences = {0};
    FOR_EACH (change, &again.changes)
        if (!is_waived(watch, change))
            vec_push(run, &differences, str_from(change_difference(run, change)));
    if (differences.count)
        return error_set(run, NO_POS, "%s", str_join(run, &differences, STR("; ")).ptr);
    return 0;
}

static int look_and_judge(Run *run, StepWatch *watch, const char *when)
{
    if (look(run, watch) == 0)
        return 0;
    error_wrap(run, NO_POS, "%s", when);
    if (!watch->step->host->mismatch_warns)
        return -1;
    error_wrap(run, watch->step->resource->pos, "%s", watch->step->path);
    log_text(run, LOG_AT_WARNING, error_render(run, error_take(run)));
    watch->was_warned_of = true;
    return 0;
}

int read_back_at_once(Run *run, StepWatch *watch)
{
    SPAN(.kind = SPAN_WORK, .name = STR("read-back"));
    return look_and_judge(run, watch, "not as declared after its change");
}

static void look_last(Run *run, StepWatch *watch)
{
    arena_safe_point(run);
    SPAN_OF_STEP(watch->step->resource, "last look");
    if (log_is_live(run))
        log_progress(run, str_format(run, "Checking %s", resource_label(run, watch->step->resource)));
    if (look_and_judge(run, watch, "not as declared at the end of the run") < 0)
        watch->undone = error_take(run);
}

static bool awaits_settling(const StepWatch *watch)
{
    return watch->step->needs_settling && !watch->was_warned_of && !watch->undone;
}

/* The first round may find more that needs settling, such as a service that a later command has restarted. */
void read_back_at_end(Run *run, const StepWatchList *watches)
{
    int64_t settled_at = 0;
    FOR_EACH (each, watches) {
        StepWatch *watch = *each;
        if (watch->is_disturbed && !watch->was_warned_of)
            look_last(run, watch);
        if (!awaits_settling(watch))
            continue;
        int64_t settle_ms = watch->step->host->site->config->verify.settle_ms;
        settled_at = MAX_OF(settled_at, watch->seen_at_ms + settle_ms);
        settled_at = MAX_OF(settled_at, watch->step->settles_at_ms);
    }
    for (int64_t left; (left = settled_at - clock_monotonic_ms()) > 0;) {
        log_progress(run, STR("Waiting to see that what was started stays up"));
        SPAN(.kind = SPAN_WAIT, .name = STR("settling"));
        poll(NULL, 0, (int)left);
    }
    FOR_EACH (watch, watches)
        if (awaits_settling(*watch))
            look_last(run, *watch);
}

bool read_back_has_moved(Run *run, const Step *step)
{
    if (resource_type(step->resource)->read_back == READ_BACK_NEVER)
        return false;
    const Error *failure = error_take(run);
    Step again;
    bool has_moved = plan_again(run, step, &again) == 0 && !changes_are_alike(&step->changes, &again.changes);
    run->error = failure;
    return has_moved;
}
