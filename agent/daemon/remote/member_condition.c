/* How the host stands, as each of its reports tells it. A report is sent whenever this changes, so nothing
 * here may change with a request for other hosts. */
#include "daemon/remote/member.h"
#include "site/store.h"
#include "state/alarm.h"
#include "state/files/drifted.h"
#include "state/requests/history.h"
#include "state/requests/inbox.h"
#include "state/requests/owed_classes.h"
#include "state/requests/seen.h"
#include "wire/field.h"
#include "wire/link.h"

static int describe_alarms(Run *run, const Membership *member, Report *report)
{
    json_t *alarms, *alarm;
    size_t index;
    StrList others = {0};
    TRY(alarm_list(run, member->state, &alarms));
    wire_keep(run, alarms);
    json_array_foreach (alarms, index, alarm) {
        const char *reason = field_text(alarm, "reason_text");
        if (str_is(str_from(field_text(alarm, "alarm_id")), ALARM_OUT_OF_DATE))
            report->alarm = reason;
        else
            vec_push(run, &others, str_from(reason));
    }
    report->other_alarm = others.count ? str_c(run, str_join(run, &others, STR("; "))) : NULL;
    return 0;
}

static int describe_trouble(Run *run, const Membership *member, const char **ret_trouble)
{
    StrList problems;
    const char *lack = NULL, *refusal;
    if (member->session.holding)
        member_operators(run, member, &problems, &lack);
    TRY(state_get(run, member->state, MEMBER_LAST_REFUSAL, &refusal));
    if (lack)
        *ret_trouble = text_format(run, "waiting for trust: %s", lack);
    else if (refusal)
        *ret_trouble = text_format(run, "refused a request: %s", refusal);
    return 0;
}

/* The current one comes first, since the list may be cut. */
static int describe_sites(Run *run, const Membership *member, Report *report)
{
    TextList held;
    TRY(site_store_list(run, member->config, &held));
    if ((report->site = site_store_current(run, member->config)))
        vec_push(run, &report->sites, str_from(report->site));
    FOR_EACH (digest, &held)
        if (!str_is(str_from(report->site), *digest))
            vec_push(run, &report->sites, str_from(*digest));
    return 0;
}

static int describe_drift(Run *run, const Membership *member, Report *report)
{
    Drifted drifted;
    TRY(drifted_get(run, member->state, &drifted));
    report->knows_drift = drifted.is_watched;
    report->drift = drifted.paths;
    report->drift_count = drifted.count;
    return 0;
}

static int describe_last_run(Run *run, const Membership *member, Report *report)
{
    RunRecord last = {0};
    TRY(history_get_last_asked(run, member->state, &last));
    report->signer = last.signer;
    report->unhealthy = last.kind == RUN_KIND_HEALTH && last.state == RUN_FAILED ? last.reason : NULL;
    return 0;
}

static const char *queued_action(const Request *request)
{
    static const char *const names[] = {[PURPOSE_APPLY] = "apply",
                                        [PURPOSE_HEALTH] = "check",
                                        [PURPOSE_UNDO] = "rollback",
                                        [PURPOSE_REPAIR] = "repair",
                                        [PURPOSE_CONVERGE] = "converge"};
    return request->dry_run ? WAITING_DRY_RUN : names[request->purpose];
}

static int describe_queue(Run *run, const Membership *member, Report *report)
{
    QueueEntries open;
    TRY(queue_list(run, member->state, &open));
    FOR_EACH (entry, &open) {
        bool is_fleets = str_is(str_from(entry->delivery.transport), ROLE_STREAMS);
        vec_push(run, &report->waiting,
                 (Waiting){.request = is_fleets ? entry->delivery.context : NULL,
                           .action = queued_action(&entry->request),
                           .config_uuid = entry->request.config_uuid,
                           .state = request_state_name(entry->state)});
    }
    report->waiting_count += (int64_t)open.count;
    return 0;
}

/* Whether its signer is still trusted is judged when its turn comes. */
static Waiting describe_received(Run *run, const char *fleet, const InboxItem *item)
{
    Envelope envelope;
    json_t *payload;
    FleetRequest sent;
    if (envelope_open(run, item->envelope, fleet, &envelope) == 0 &&
        wire_parse_object(run, envelope.payload, &payload) == 0 &&
        fleet_request_from_envelope(run, &envelope, payload, &sent) == 0)
        return waiting_of_request(&sent, WAITING_RECEIVED);
    error_take(run);
    return (Waiting){.request = item->id, .action = "unreadable request", .state = WAITING_RECEIVED};
}

static int describe_inbox(Run *run, const Membership *member, Report *report)
{
    const char *fleet = member->config->broker.fleet;
    InboxItems items;
    int64_t count;
    TRY(inbox_list(run, member->state, fleet, REPORT_WAITING_MAX, &items));
    TRY(inbox_length(run, member->state, fleet, &count));
    FOR_EACH (item, &items)
        vec_push(run, &report->waiting, describe_received(run, fleet, item));
    report->waiting_count += count;
    return 0;
}

/* One that has no outcome yet is in the inbox. An operator knows that only by the name that a queue has. */
static int describe_standing(Run *run, const Membership *member, Report *report)
{
    StandingParts parts;
    TRY(seen_list_matched(run, member->state, member->config->broker.fleet, &parts));
    FOR_EACH (part, &parts)
        vec_push(run, &report->standing,
                 (Result){.request = part->id,
                          .state = part->state ?: request_state_name(REQUEST_QUEUED),
                          .reason = part->reason});
    return 0;
}

int member_describe(Run *run, const Membership *member, Report *ret_report)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    OwedSummary owed;
    supervisor_recover(run, member->supervisor);
    TRY(state_begin(run, member->state, STATE_READING, &transaction));
    TRY(owed_summary(run, member->state, &owed));
    Report report = {.instance = member->instance,
                     .interval_seconds = member->config->broker.report_seconds,
                     .config_target = owed.config_target,
                     .config_applied = owed.config_applied};
    TRY(describe_alarms(run, member, &report));
    TRY(describe_trouble(run, member, &report.trouble));
    TRY(describe_sites(run, member, &report));
    TRY(describe_drift(run, member, &report));
    TRY(describe_last_run(run, member, &report));
    TRY(describe_queue(run, member, &report));
    TRY(describe_inbox(run, member, &report));
    TRY(describe_standing(run, member, &report));
    TRY(state_commit(run, &transaction));
    if (report.waiting_count)
        report.held_up = supervisor_describe_waits(run, member->supervisor);
    *ret_report = report;
    return 0;
}
