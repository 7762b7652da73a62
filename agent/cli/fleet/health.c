#include "cli/fleet/health.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/fleet/wave.h"

/* Each check is a run on each host, so a long soak must not have many more than a short one. */
#define CHECKS_PER_SOAK 20
#define CHECK_INTERVAL_MS_MIN 1000

static bool is_halted(Run *run, Rollout *rollout)
{
    return wave_is_interrupted() || rollout_find_recall(run, rollout);
}

/* The row names the check's run, whose log has the cause. */
static void condemn(Run *run, const Rollout *check, const RolloutHost *checked, RolloutHost *host)
{
    Result answer = checked->ended ? checked->result : wave_judge_silence(run, check, checked);
    const char *cause = answer.reason ?: "no reason given";
    host->result.state = RESULT_UNHEALTHY;
    host->result.reason = result_is(&answer, RESULT_UNHEALTHY)
                              ? text_format(run, "the health check failed: %s", cause)
                              : text_format(run, "the health check is %s: %s", answer.state, cause);
    host->result.run = answer.run ?: host->result.run;
    host->result.opened = answer.opened;
    host->seems_down = !checked->ended;
    host->soaked = true;
    if (!checked->ended)
        log_notice(run, "%s: %s: %s", host->name, host->result.state, host->result.reason);
}

void health_leave_unproven(Run *run, RolloutHost *host, const char *why)
{
    host->result.reason =
        text_format(run, "it has %s, but its health is not proven: %s", host->result.state, why);
    host->result.state = STATE_UNFINISHED;
    host->soaked = true;
}

static bool ran_on_another_site(const Rollout *rollout, const Result *answer)
{
    return rollout->sent.site.digest &&
           (result_is(answer, RESULT_HEALTHY) || result_is(answer, RESULT_UNHEALTHY)) &&
           !str_is(str_from(answer->site), rollout->sent.site.digest);
}

/* Whether the host is still to be checked. If not, it has its last result. */
static bool judge_check(Run *run, Rollout *rollout, const RolloutHost *checked, RolloutHost *host)
{
    const Rollout *check = rollout->sequel;
    if (host->soaked)
        return false;
    if (ran_on_another_site(rollout, &checked->result)) {
        rollout_recall(run, rollout,
                       text_format(run, "another request has taken %s off the site", host->name));
        return true;
    }
    if (rollout_host_succeeded(check, checked) || (!checked->ended && wave_is_interrupted()))
        return true;
    /* Silence says nothing of a host while the broker is away. */
    if (!checked->ended && !view_is_current(rollout->view))
        health_leave_unproven(run, host, rollout->view->trouble ?: "the broker is slow");
    else
        condemn(run, check, checked, host);
    return false;
}

/* Leaves in the list those that passed. */
static int check_once(Run *run, Rollout *rollout, RolloutHosts *hosts)
{
    Rollout *check = rollout_make_sequel(run, rollout, ACTION_CHECK, hosts);
    check->sent.request.classes = rollout->health;
    /* It chooses the level of data, as it did for the rollout. */
    check->sent.target.personalities = rollout->sent.target.personalities;
    check->lifetime_ms = wave_short_lifetime(check);
    TRY(wave_run(run, check, (Wave){check->hosts.items, check->hosts.items + check->hosts.count}));

    size_t kept = 0;
    for (size_t i = 0; i < hosts->count; i++)
        if (judge_check(run, rollout, &check->hosts.items[i], hosts->items[i]))
            hosts->items[kept++] = hosts->items[i];
    hosts->count = kept;
    return 0;
}

static int wait_until(Run *run, Rollout *rollout, int64_t due_ms, int64_t end_ms)
{
    for (int64_t now; (now = clock_monotonic_ms()) < due_ms && !is_halted(run, rollout);) {
        AUTO_RUN Run scratch = {0};
        log_progress(run,
                     str_format(&scratch, "Soaking: %s to go", clock_duration_text(&scratch, end_ms - now)));
        TRY(view_turn(rollout->view));
    }
    return 0;
}

/* The soak runs from the end of the first check to the start of the last. */
static int keep_checking(Run *run, Rollout *rollout, const RolloutHost *end, RolloutHosts *hosts,
                         bool *ret_is_whole)
{
    int64_t interval_ms = MAX_OF(rollout->soak_ms / CHECKS_PER_SOAK, CHECK_INTERVAL_MS_MIN);
    TRY(check_once(run, rollout, hosts));
    int64_t checked_ms = clock_monotonic_ms(), end_ms = checked_ms + rollout->soak_ms;
    while (checked_ms < end_ms && hosts->count && !rollout_excess_failures(rollout, end)) {
        TRY(wait_until(run, rollout, MIN_OF(checked_ms + interval_ms, end_ms), end_ms));
        if (is_halted(run, rollout))
            break;
        checked_ms = clock_monotonic_ms();
        TRY(check_once(run, rollout, hosts));
    }
    *ret_is_whole = checked_ms >= end_ms;
    return 0;
}

int health_soak(Run *run, Rollout *rollout, const RolloutHost *end)
{
    RolloutHosts hosts = {0};
    for (RolloutHost *host = rollout->hosts.items; host < end; host++)
        if (!host->soaked && rollout_host_succeeded(rollout, host))
            vec_push(run, &hosts, host);
    if (!hosts.count || is_halted(run, rollout))
        return 0;

    log_notice(run, "Checking %s on %zu host%s%s%s", str_join(run, &rollout->health, STR(", ")).ptr,
               hosts.count, hosts.count == 1 ? "" : "s", rollout->soak_ms ? " for " : "",
               rollout->soak_ms ? clock_duration_text(run, rollout->soak_ms) : "");
    bool is_whole;
    TRY(keep_checking(run, rollout, end, &hosts, &is_whole));
    if (is_halted(run, rollout))
        return 0;
    FOR_EACH (host, &hosts) {
        Result *result = &(*host)->result;
        (*host)->soaked = true;
        if (!is_whole)
            result->reason = text_format(run, "healthy until others' failures ended the soak%s%s",
                                         result->reason ? "; " : "", result->reason ?: "");
    }
    return 0;
}
