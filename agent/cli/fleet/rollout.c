#include "cli/fleet/rollout.h"
#include "base/clock.h"
#include "base/log.h"
#include "state/requests/queue.h"
#include "wire/field.h"

#include <signal.h>
#include <string.h>

/* So many fit an envelope, however long their names are. */
#define ADDRESSEES_MAX 2000
#define PROGRESS_NAMES_MAX 8
/* How long after the timeout a slow broker may still confirm the request. */
#define CONFIRM_GRACE_MS 10000

typedef struct Wave {
    RolloutHost *first, *end;
} Wave;

static volatile sig_atomic_t interrupted;

static void interrupt(UNUSED int number)
{
    interrupted = true;
}

static bool is_state(const Result *result, const char *state)
{
    return str_is(str_from(result->state), state);
}

bool rollout_host_succeeded(const Rollout *rollout, const RolloutHost *host)
{
    if (rollout->sent.request.dry_run)
        return is_state(&host->result, RESULT_PLANNED);
    return is_state(&host->result, request_state_name(REQUEST_APPLIED)) ||
           is_state(&host->result, RESULT_UNCHANGED);
}

size_t rollout_count_successes(const Rollout *rollout)
{
    size_t count = 0;
    FOR_EACH (host, &rollout->hosts)
        count += rollout_host_succeeded(rollout, host);
    return count;
}

static void end_host(Run *run, RolloutHost *host, Result result)
{
    bool is_news = !is_state(&host->result, result.state);
    host->result = result;
    host->ended = true;
    if (is_news)
        log_notice(run, "%s: %s%s%s", host->name, result.state, result.reason ? ": " : "",
                   result.reason ?: "");
}

/* A success must not hide that the host awaits a reboot, or owes something else. */
static Result with_alarm(const Rollout *rollout, Result result, const Report *report)
{
    if (!result.reason && !rollout->sent.request.dry_run)
        result.reason = report->alarm;
    return result;
}

/* Only what names this request counts. The rest of a report is how the host stood, and it may since have gone
 * down, or been sent another config. */
static void take_report(Run *run, const Member *member, const Report *report, void *data)
{
    Rollout *rollout = data;
    RolloutHost *host = map_get(&rollout->by_name, str_from(member->identity.host.name));
    if (!host)
        return;
    const Result *result = &report->result;
    bool is_refusal = host->envelope && strcmp(result->request, host->envelope) == 0;
    if (!is_refusal && strcmp(result->request, rollout->sent.id) != 0)
        result = results_find(&report->standing, rollout->sent.id);
    if (result && is_state(result, request_state_name(REQUEST_QUEUED)))
        host->accepted = true;
    else if (result && (!host->ended || result == &report->result))
        end_host(run, host, with_alarm(rollout, *result, report));
}

static const Member *find_named(const Members *members, Str entry)
{
    FOR_EACH (member, members)
        if (target_names_host(entry, &(*member)->identity.host))
            return *member;
    return NULL;
}

static void add_named_strangers(Run *run, Rollout *rollout, const Members *members)
{
    const Target *target = &rollout->sent.target;
    StrList strangers = {0};
    FOR_EACH (entry, &target->hosts) {
        const Member *member = find_named(members, *entry);
        if (member && !target_matches(target, &member->identity.host))
            log_warning(run, "%s is left out: it does not match the rest of the target", entry->ptr);
        if (member || str_list_has(&strangers, *entry))
            continue;
        log_warning(run, "no host %s has joined the fleet yet", entry->ptr);
        vec_push(run, &strangers, *entry);
        vec_push(run, &rollout->hosts, (RolloutHost){entry->ptr});
    }
}

int rollout_prepare(Run *run, Rollout *rollout)
{
    View *view = rollout->view;
    Members members = roster_members(run, &view->roster);
    FOR_EACH (member, &members) {
        if (target_matches(&rollout->sent.target, &(*member)->identity.host)) {
            vec_push(run, &rollout->hosts, (RolloutHost){(*member)->identity.host.name, *member});
            view_watch(view, *member);
        }
    }
    add_named_strangers(run, rollout, &members);
    FOR_EACH (host, &rollout->hosts)
        map_set(run, &rollout->by_name, str_from(host->name), host);
    view->reported = take_report;
    view->data = rollout;
    return view_catch_up(view);
}

static void end_if_in_doubt(Run *run, RolloutHost *host)
{
    if (!host->ended && host->member && host->member->doubt)
        end_host(run, host, (Result){.state = STATE_UNVERIFIED, .reason = host->member->doubt});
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

static bool is_ready_to_send(const RolloutHost *host)
{
    return host->member && !host->envelope && !host->ended;
}

/* Sends to some of those in the wave that have been sent nothing: 1, or 0 if there is none. */
static int send_request(Run *run, Rollout *rollout, Wave wave)
{
    VEC(RolloutHost *) chosen = {0};
    for (RolloutHost *host = wave.first; host < wave.end && chosen.count < ADDRESSEES_MAX; host++)
        if (is_ready_to_send(host))
            vec_push(run, &chosen, host);
    if (!chosen.count)
        return 0;

    json_auto_t *addressees = json_object();
    FOR_EACH (host, &chosen) {
        const Identity *identity = &(*host)->member->identity;
        json_object_set_new(addressees, identity->host.name, json_string(identity->instance));
    }
    FleetRequest sent = rollout->sent;
    sent.issued_ms = clock_wall_ms();
    sent.expires_ms = sent.issued_ms + rollout->lifetime_ms;
    sent.addressees = addressees;
    /* The addressees say the same, and a host that has changed its uuid is not another. */
    sent.target.hosts = (StrList){0};

    const char *digest;
    TRY(view_publish(rollout->view, stream_of_requests(run, rollout->view->roster.fleet),
                     fleet_request_kind(&sent), fleet_request_to_json(run, &sent), &digest));
    FOR_EACH (host, &chosen)
        (*host)->envelope = digest;
    return 1;
}

static int send_standing(Run *run, Rollout *rollout)
{
    const char *digest;
    TRY(view_publish(rollout->view, stream_of_standing(run, rollout->view->roster.fleet),
                     fleet_request_kind(&rollout->sent), fleet_request_to_json(run, &rollout->sent),
                     &digest));
    FOR_EACH (host, &rollout->hosts)
        host->envelope = digest;
    return view_catch_up(rollout->view);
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
    log_progress(run, str_format(&scratch, "%zu of %zu done, %zu failed, %zu at work, %s; waiting for %s",
                                 ended, rollout->hosts.count, ended - rollout_count_successes(rollout),
                                 applying, clock_duration_text(&scratch, elapsed_ms),
                                 trouble ?: str_c(&scratch, str_join(&scratch, &awaited, STR(", ")))));
}

/* How many of the wave have not ended. */
static size_t review_wave(Run *run, Rollout *rollout, Wave wave)
{
    size_t open = 0;
    for (RolloutHost *host = wave.first; host < wave.end; host++) {
        if (!host->member)
            look_for_stranger(run, rollout, host);
        if (view_is_current(rollout->view))
            end_if_in_doubt(run, host);
        open += !host->ended;
    }
    return open;
}

/* To leave before the broker has the request could lose it for the hosts that are down. */
static bool is_time_up(const Rollout *rollout, int64_t elapsed_ms)
{
    bool is_confirming = link_is_open(rollout->view->link) && !view_is_current(rollout->view);
    return elapsed_ms >= rollout->timeout_ms + (is_confirming ? CONFIRM_GRACE_MS : 0);
}

static int run_wave(Run *run, Rollout *rollout, Wave wave)
{
    int64_t start = clock_monotonic_ms(), elapsed_ms = 0;
    while (review_wave(run, rollout, wave) && !interrupted && !is_time_up(rollout, elapsed_ms)) {
        /* A host's reports are read to their end first, so that its answer cannot be passed over. */
        if (view_is_current(rollout->view))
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
    const char *later = rollout->sent.request.dry_run ? "" : "; the request waits for it";
    if (!view_is_current(rollout->view))
        return text_format(run, "its answer is not known: %s",
                           rollout->view->trouble ?: "the broker is slow");
    return text_format(run, "no answer; last contact %s%s%s%s", view_contact_text(run, host->member),
                       trouble ? "; " : "", trouble ?: "", later);
}

static Result judge_silence(Run *run, const Rollout *rollout, const RolloutHost *host, bool had_turn)
{
    if (!host->member)
        return (Result){.state = STATE_MISSING, .reason = "no such host has joined the fleet"};
    if (!had_turn)
        return (Result){.state = STATE_NOT_SENT, .reason = rollout->stopped};
    if (!host->envelope)
        return (Result){.state = STATE_NOT_SENT, .reason = rollout->view->trouble ?: "the broker is slow"};
    if (host->accepted)
        return (Result){.state = STATE_UNFINISHED, .reason = "it has accepted the request, and not finished"};
    return (Result){.state = STATE_MISSING, .reason = why_silent(run, rollout, host)};
}

/* A host whose last report shows this config takes a place too: its data may have changed since. */
static Wave next_wave(const Rollout *rollout, RolloutHost *first)
{
    Wave wave = {first, first};
    for (int64_t size = 0; wave.end < rollout->hosts.items + rollout->hosts.count; wave.end++) {
        if (!wave.end->ended && rollout->batch && size++ == rollout->batch)
            break;
    }
    return wave;
}

static const char *why_stop(Run *run, const Rollout *rollout, const RolloutHost *end)
{
    int64_t failures = 0;
    for (const RolloutHost *host = rollout->hosts.items; host < end; host++)
        failures += !rollout_host_succeeded(rollout, host);
    if (interrupted)
        return "the rollout was interrupted";
    if (failures <= rollout->max_failures)
        return NULL;
    return text_format(run, "the rollout stopped after %lld failure%s", (long long)failures,
                       failures == 1 ? "" : "s");
}

int rollout_carry_out(Run *run, Rollout *rollout)
{
    FOR_EACH (host, &rollout->hosts)
        end_if_in_doubt(run, host);
    if (rollout->sent.standing)
        TRY(send_standing(run, rollout));
    if (!rollout->hosts.count)
        return 0;
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);

    Wave wave = {rollout->hosts.items, rollout->hosts.items};
    for (int number = 1; wave.end < rollout->hosts.items + rollout->hosts.count; number++) {
        rollout->stopped = why_stop(run, rollout, wave.end);
        if (rollout->stopped)
            break;
        wave = next_wave(rollout, wave.end);
        if (rollout->batch)
            log_notice(run, "Wave %d: %s%s", number, wave.first->name,
                       wave.end - wave.first > 1 ? text_format(run, " to %s", wave.end[-1].name) : "");
        TRY(run_wave(run, rollout, wave));
    }
    FOR_EACH (host, &rollout->hosts)
        if (!host->ended)
            host->result = judge_silence(run, rollout, host, host < wave.end);
    log_progress(run, STR(""));
    return 0;
}
