#include "cli/fleet/wave.h"
#include "base/clock.h"
#include "base/log.h"
#include "wire/field.h"

#include <signal.h>

/* So many fit an envelope, however long their names are. */
#define ADDRESSEES_MAX 2000
#define PROGRESS_NAMES_MAX 8
/* How long after the timeout a slow broker may still confirm the request. */
#define CONFIRM_GRACE_MS 10000

static volatile sig_atomic_t interrupted;

static void interrupt(UNUSED int number)
{
    interrupted = true;
}

void wave_catch_interrupts(void)
{
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
}

bool wave_is_interrupted(void)
{
    return interrupted;
}

int64_t wave_short_lifetime(const Rollout *rollout)
{
    return MIN_OF(rollout->timeout_ms + WAVE_CLOCK_GRACE_MS, FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS);
}

void wave_end_if_in_doubt(Run *run, RolloutHost *host)
{
    if (!host->ended && host->member && host->member->doubt)
        rollout_end_host(run, host, (Result){.state = STATE_UNVERIFIED, .reason = host->member->doubt});
}

/* A host that was asked for by name may join while it is waited for. */
static void look_for_stranger(Run *run, Rollout *rollout, RolloutHost *host)
{
    FOR_EACH (entry, &rollout->view->roster.members) {
        const Member *member = entry->value;
        if (!member->forgotten && target_names_host(str_from(host->name), &member->identity.host)) {
            host->member = member;
            map_set(run, &rollout->by_name, entry->key, host);
            view_watch(rollout->view, member);
        }
    }
}

int wave_publish(Run *run, const Rollout *rollout, json_t *addressees, const char **ret_digest)
{
    json_auto_t *owned = addressees;
    FleetRequest sent = rollout->sent;
    sent.issued_ms = clock_wall_ms();
    sent.expires_ms = sent.issued_ms + rollout->lifetime_ms;
    sent.addressees = owned;
    /* The addressees say the same, and a host that has changed its uuid is not another. */
    sent.target.hosts = (StrList){0};
    return view_publish(rollout->view, stream_of_requests(run, rollout->view->roster.fleet),
                        fleet_request_kind(&sent), fleet_request_to_json(run, &sent), ret_digest);
}

int wave_cancel_everywhere(Run *run, const Rollout *rollout, const StrList *subjects)
{
    Rollout cancel = {.sent = {.id = wire_random_id(run),
                               .action = ACTION_CANCEL,
                               .request.config_uuid = rollout->sent.request.config_uuid,
                               .subjects = *subjects},
                      .lifetime_ms = FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS,
                      .view = rollout->view};
    TRY(wave_publish(run, &cancel, json_object(), NULL));
    return view_catch_up(rollout->view);
}

/* Sends to some of those in the wave that have been sent nothing. */
static int send_request(Run *run, Rollout *rollout, Wave wave)
{
    RolloutHosts chosen = {0};
    for (RolloutHost *host = wave.first; host < wave.end && chosen.count < ADDRESSEES_MAX; host++)
        if (host->member && !host->envelope && !host->ended)
            vec_push(run, &chosen, host);
    if (!chosen.count)
        return 0;

    json_t *addressees = json_object();
    FOR_EACH (host, &chosen) {
        const Identity *identity = &(*host)->member->identity;
        json_object_set_new(addressees, identity->host.name, json_string(identity->instance));
    }
    const char *digest;
    TRY(wave_publish(run, rollout, addressees, &digest));
    FOR_EACH (host, &chosen)
        (*host)->envelope = digest;
    return 0;
}

static void show_progress(Run *run, const Rollout *rollout, Wave wave, int64_t elapsed_ms)
{
    AUTO_RUN Run scratch = {0};
    size_t ended = 0, applying = 0;
    StrList awaited = {0};
    if (!log_is_live(run))
        return;
    FOR_EACH (host, &rollout->hosts) {
        ended += host->ended;
        applying += host->accepted && !host->ended;
        if (!host->ended && host >= wave.first && host < wave.end && awaited.count < PROGRESS_NAMES_MAX)
            vec_push(&scratch, &awaited, str_from(host->name));
    }
    const char *trouble = rollout->view->trouble;
    log_progress(run, str_format(&scratch, "%s%zu of %zu done, %zu failed, %zu at work, %s; waiting for %s",
                                 rollout->sent.action == ACTION_CHECK ? "Checking health: " : "", ended,
                                 rollout->hosts.count, ended - rollout_count_successes(rollout), applying,
                                 clock_duration_text(&scratch, elapsed_ms),
                                 trouble ?: str_c(&scratch, str_join(&scratch, &awaited, STR(", ")))));
}

static bool is_given_up(const Rollout *rollout, const RolloutHost *host, int64_t elapsed_ms)
{
    if (host->accepted || !view_is_current(rollout->view))
        return false;
    if (!host->envelope)
        return rollout->recall;
    return (host->seems_down || rollout->recall) && elapsed_ms >= WAVE_BRIEF_WAIT_MS;
}

/* How many of the wave are still waited for. */
static size_t review_wave(Run *run, Rollout *rollout, Wave wave, int64_t elapsed_ms)
{
    size_t open = 0;
    rollout_find_recall(run, rollout);
    for (RolloutHost *host = wave.first; host < wave.end; host++) {
        if (!host->member)
            look_for_stranger(run, rollout, host);
        if (view_is_current(rollout->view))
            wave_end_if_in_doubt(run, host);
        open += !host->ended && !is_given_up(rollout, host, elapsed_ms);
    }
    return open;
}

/* To leave before the broker has the request could lose it for the hosts that are down. */
static bool is_time_up(const Rollout *rollout, int64_t elapsed_ms)
{
    bool is_confirming = link_is_open(rollout->view->link) && !view_is_current(rollout->view);
    return elapsed_ms >= rollout->timeout_ms + (is_confirming ? CONFIRM_GRACE_MS : 0);
}

int wave_run(Run *run, Rollout *rollout, Wave wave)
{
    int64_t start = clock_monotonic_ms(), elapsed_ms = 0;
    while (review_wave(run, rollout, wave, elapsed_ms) && !interrupted && !is_time_up(rollout, elapsed_ms)) {
        /* A host's reports are read to their end first, so that its answer cannot be passed over. */
        if (view_is_current(rollout->view) && !rollout->recall)
            TRY(send_request(run, rollout, wave));
        show_progress(run, rollout, wave, elapsed_ms);
        TRY(view_turn(rollout->view));
        elapsed_ms = clock_monotonic_ms() - start;
    }
    return 0;
}

static const char *why_silent(Run *run, const Rollout *rollout, const RolloutHost *host)
{
    const char *trouble = host->member->has_report ? host->member->report.trouble : NULL;
    bool waits = !rollout->sent.request.dry_run && rollout->sent.action != ACTION_CHECK &&
                 rollout->sent.action != ACTION_CANCEL && !host->rollback.state;
    const char *later = rollout->recall       ? text_format(run, "; %s", rollout->recall)
                        : !waits              ? ""
                        : rollout->sent.gated ? "; the request waits for it, and no health check will follow"
                                              : "; the request waits for it";
    if (!view_is_current(rollout->view))
        return text_format(run, "its answer is not known: %s",
                           rollout->view->trouble ?: "the broker is slow");
    return text_format(run, "no answer; last contact %s%s%s%s", view_contact_text(run, host->member),
                       trouble ? "; " : "", trouble ?: "", later);
}

Result wave_judge_silence(Run *run, const Rollout *rollout, const RolloutHost *host)
{
    if (!host->member)
        return (Result){.state = STATE_MISSING, .reason = "no such host has joined the fleet"};
    if (!host->envelope)
        return (Result){.state = STATE_NOT_SENT,
                        .reason = rollout->recall
                                      ?: rollout->view->trouble
                                      ?: interrupted ? "the rollout was interrupted" : "the broker is slow"};
    const char *held_up = host->member->report.held_up;
    if (host->accepted)
        return (Result){.state = STATE_UNFINISHED,
                        .reason = text_format(run, "it has accepted the request, and not finished%s%s",
                                              held_up ? "; " : "", held_up ?: "")};
    return (Result){.state = STATE_MISSING, .reason = why_silent(run, rollout, host)};
}
