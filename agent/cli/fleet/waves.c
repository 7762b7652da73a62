/* What must stay true:
 *   - A host counts as a success only on its own answer, and with --health only after its soak.
 *   - No wave is sent once too many hosts have failed, or the rollout is recalled or interrupted.
 *   - What has failed its health checks is not left waiting for a host that is down.
 *   - Hosts are rolled back only for a failure. Whoever interrupts or recalls a rollout decides that. */
#include "cli/fleet/waves.h"
#include "base/log.h"
#include "cli/fleet/health.h"
#include "cli/fleet/standing.h"
#include "cli/fleet/wave.h"

static RolloutHost *end_of_hosts(const Rollout *rollout)
{
    return rollout->hosts.items + rollout->hosts.count;
}

/* A host whose last report shows this config takes a place too: its data may have changed since. */
static Wave next_wave(const Rollout *rollout, RolloutHost *first)
{
    Wave wave = {first, first};
    for (int64_t size = 0; wave.end < end_of_hosts(rollout); wave.end++) {
        if (!wave.end->ended && rollout->batch && size++ == rollout->batch)
            break;
    }
    return wave;
}

static bool may_have_changed(const RolloutHost *host)
{
    return host->envelope && !host->rollback.state && !result_is(&host->result, RESULT_REFUSED) &&
           !result_is(&host->result, RESULT_IGNORED);
}

/* Undoes all hosts that were sent the request, or only those that have failed; the last first. */
static int roll_back(Run *run, Rollout *rollout, RolloutHost *end, bool all)
{
    RolloutHosts chosen = {0};
    for (size_t i = (size_t)(end - rollout->hosts.items); i-- > 0;) {
        RolloutHost *host = &rollout->hosts.items[i];
        if (may_have_changed(host) && (all || !rollout_host_succeeded(rollout, host)))
            vec_push(run, &chosen, host);
    }
    if (!chosen.count)
        return 0;

    log_notice(run, "Rolling back %zu host%s", chosen.count, chosen.count == 1 ? "" : "s");
    Rollout *undoing = rollout_make_sequel(run, rollout, ACTION_ROLLBACK, &chosen);
    vec_push(run, &undoing->sent.subjects, str_from(rollout->sent.id));
    undoing->batch = rollout->batch;
    undoing->max_failures = INT64_MAX;
    for (size_t i = 0; i < chosen.count; i++) {
        chosen.items[i]->was_late = !chosen.items[i]->ended;
        undoing->hosts.items[i].seems_down = chosen.items[i]->seems_down || chosen.items[i]->was_late;
    }
    TRY(waves_carry_out(run, undoing));
    for (size_t i = 0; i < chosen.count; i++)
        chosen.items[i]->rollback = undoing->hosts.items[i].result;
    return 0;
}

/* Nobody would check a host that took the request later. A rollback cancels it by itself. */
static void withdraw_if_unhealthy(Run *run, Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    StrList subjects = {0};
    bool waits = false;
    FOR_EACH (host, &rollout->hosts)
        waits |= host->envelope && !host->ended;
    if (!waits || !sent->gated || sent->undoable || !rollout_count_state(rollout, RESULT_UNHEALTHY))
        return;
    vec_push(run, &subjects, str_from(sent->id));
    if (wave_cancel_everywhere(run, rollout, &subjects) < 0)
        log_warning(run, "cannot cancel the request: %s", error_message(run, error_take(run)).ptr);
    else
        rollout->recall = "the request is cancelled, since it has failed its health check";
}

static const char *why_halt(Run *run, Rollout *rollout)
{
    return wave_is_interrupted() ? "the rollout was interrupted" : rollout_find_recall(run, rollout);
}

/* Sets `stopped` if a later wave must not be sent. */
static int take_wave(Run *run, Rollout *rollout, Wave wave)
{
    TRY(wave_run(run, rollout, wave));
    if (rollout->health.count)
        TRY(health_soak(run, rollout, wave.end));
    int64_t failures = rollout_excess_failures(rollout, wave.end);
    if (rollout->sent.undoable && !why_halt(run, rollout))
        TRY(roll_back(run, rollout, wave.end, failures > 0));
    const char *halt = why_halt(run, rollout);
    if (failures && !halt) {
        withdraw_if_unhealthy(run, rollout);
        halt = text_format(run, "the rollout stopped after %lld failure%s", (long long)failures,
                           failures == 1 ? "" : "s");
    }
    if (wave.end < end_of_hosts(rollout))
        rollout->stopped = halt;
    return 0;
}

static void conclude(Run *run, const Rollout *rollout, RolloutHost *host, bool had_turn)
{
    if (!host->ended && host->member && !had_turn)
        host->result = (Result){.state = STATE_NOT_SENT, .reason = rollout->stopped};
    else if (!host->ended)
        host->result = wave_judge_silence(run, rollout, host);

    if (result_is(&host->rollback, RESULT_ROLLED_BACK) && rollout_answer_is_success(rollout, &host->result)) {
        host->result.state = RESULT_ROLLED_BACK;
        host->result.reason = host->was_late ? "it had not ended at its wave's timeout" : NULL;
    } else if (rollout->health.count && !host->soaked && rollout_host_succeeded(rollout, host)) {
        health_leave_unproven(run, host,
                              wave_is_interrupted() ? "the rollout was interrupted"
                                                    : rollout->recall ?: "it answered after its wave had ended");
    }
}

int waves_carry_out(Run *run, Rollout *rollout)
{
    FOR_EACH (host, &rollout->hosts)
        wave_end_if_in_doubt(run, host);
    if (rollout->sent.standing)
        TRY(standing_send(run, rollout));
    if (!rollout->hosts.count)
        return 0;
    wave_catch_interrupts();

    Wave wave = {rollout->hosts.items, rollout->hosts.items};
    for (int number = 1; wave.end < end_of_hosts(rollout) && !rollout->stopped; number++) {
        wave = next_wave(rollout, wave.end);
        if (rollout->batch)
            log_notice(run, "Wave %d%s: %s%s", number,
                       rollout->sent.action == ACTION_ROLLBACK ? " of the rollback" : "", wave.first->name,
                       wave.end - wave.first > 1 ? text_format(run, " to %s", wave.end[-1].name) : "");
        TRY(take_wave(run, rollout, wave));
    }
    FOR_EACH (host, &rollout->hosts)
        conclude(run, rollout, host, host < wave.end);
    log_progress(run, STR(""));
    return 0;
}
