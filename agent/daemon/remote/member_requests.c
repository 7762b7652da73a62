/* Takes what the broker brings. Nothing in it is believed, or even parsed, before its signature is. */
#include "base/clock.h"
#include "base/log.h"
#include "base/utf8.h"
#include "daemon/remote/member.h"
#include "daemon/targeting.h"
#include "request/origin.h"
#include "state/requests/owed_classes.h"
#include "state/requests/seen.h"
#include "wire/envelope.h"
#include "wire/field.h"
#include "wire/link.h"

#include <stdlib.h>
#include <string.h>

#define PLAN_CUT_NOTE "\n[the rest of the plan is left out]\n"
/* Names in the state. */
#define TURN "fleet.turn"           /* New each time that a request changes the host's target. */
#define LAST_WORK "fleet.last_work" /* The last request that was applied. */

static const char *position_name(Run *run, const Membership *member)
{
    return text_format(run, "fleet.position.%s", member->config->broker.fleet);
}

int member_follow_requests(Run *run, Membership *member)
{
    const char *fleet = member->config->broker.fleet, *stored;
    json_t *position = NULL;
    TRY(state_get(run, member->state, position_name(run, member), &stored));
    if (stored)
        TRY(wire_parse_object(run, str_from(stored), &position));
    member->session.joining = !position;
    stream_follow(run, member->link, stream_of_requests(run, fleet), position, "last");
    stream_follow(run, member->link, stream_of_standing(run, fleet), NULL, "first");
    return 0;
}

static int settle(Run *run, Membership *member, const Result *result)
{
    TRY(seen_set_outcome(run, member->state, result->request, result->state, result->reason));
    return member_tell(run, member, result);
}

/* The cause is the run's error. */
static int refuse(Run *run, Membership *member, const char *request)
{
    const char *reason = log_clean(run, error_message(run, error_take(run))).ptr;
    log_warning(run, "refused a request from the broker: %s", reason);
    TRY(state_set(run, member->state, MEMBER_LAST_REFUSAL, reason));
    return settle(run, member, &(Result){request, RESULT_REFUSED, reason});
}

int member_request_ending(Run *run, Membership *member, const QueueEntry *entry, Str plan)
{
    Result result = {entry->delivery.context, request_state_name(entry->state), entry->reason,
                     .run = entry->run};
    if (entry->request.dry_run && plan.len > REPORT_PLAN_SIZE_MAX)
        plan = str_concat(run, str_slice(plan, 0, REPORT_PLAN_SIZE_MAX), STR(PLAN_CUT_NOTE));
    if (entry->request.dry_run)
        result.plan = str_c(run, plan);

    if (entry->state == REQUEST_APPLIED && entry->request.dry_run) {
        result.state = RESULT_PLANNED;
    } else if (entry->state == REQUEST_APPLIED) {
        result.state = member->submitting ? RESULT_UNCHANGED : result.state;
        json_auto_t *work = json_pack("{s:s, s:o, s:s?}", "config_uuid", entry->request.config_uuid,
                                      "classes", json_from_str_list(run, &entry->request.classes),
                                      "personality", entry->request.site.personality);
        TRY(state_set(run, member->state, LAST_WORK, json_to_str(run, work, JSON_COMPACT).ptr));
    }
    return settle(run, member, &result);
}

/* Whether the classes have succeeded on the data that this personality reads: 1 or 0. */
static int are_in_place(Run *run, const Membership *member, const StrList *classes, const char *personality)
{
    SiteOptions site = {.personality = personality};
    return owed_all_succeeded(run, member->state, classes, origin_of(run, member->config, &site));
}

int member_work_in_place(Run *run, const Membership *member, const char **ret_digest)
{
    const char *stored;
    json_t *work;
    StrList classes;
    *ret_digest = NULL;
    TRY(state_get(run, member->state, LAST_WORK, &stored));
    if (!stored)
        return 0;
    TRY(wire_parse_object(run, str_from(stored), &work));
    TRY(field_strings(run, work, "classes", &classes));
    int in_place = are_in_place(run, member, &classes, field_text_or_null(work, "personality"));
    if (in_place > 0)
        *ret_digest = fleet_request_work_digest(run, field_text(work, "config_uuid"), &classes);
    return in_place < 0 ? -1 : 0;
}

/* 1 if these classes under this uuid were the host's last work, and are in place: however it was targeted. */
static int is_last_work(Run *run, const Membership *member, const FleetRequest *sent)
{
    const char *work;
    TRY(member_work_in_place(run, member, &work));
    if (sent->request.reboot_required ||
        !str_is(str_from(work),
                fleet_request_work_digest(run, sent->request.config_uuid, &sent->request.classes)))
        return 0;
    return are_in_place(run, member, &sent->request.classes,
                        targeting_personality(run, &member->config->host, &sent->target.personalities));
}

/* The dispatcher does not run a repeat. `turn` keeps a return to an earlier config from being taken for one,
 * and `round` a standing request that applies anew. */
static int submit(Run *run, Membership *member, const FleetRequest *sent, int64_t round)
{
    OwedSummary owed;
    const char *turn;
    TRY(owed_summary(run, member->state, &owed));
    bool is_target = str_is(str_from(owed.config_target), sent->request.config_uuid);
    int is_done = is_target && !sent->request.dry_run && round == 0 ? is_last_work(run, member, sent) : 0;
    if (is_done)
        return is_done < 0 ? -1 : settle(run, member, &(Result){sent->id, RESULT_UNCHANGED});
    if (!is_target && !sent->request.dry_run)
        TRY(state_set(run, member->state, TURN, wire_random_id(run)));
    TRY(state_get(run, member->state, TURN, &turn));

    json_auto_t *args =
        json_pack("{s:s, s:{s:o, s:o, s:b, s:s?, s:I}}", "config_uuid", sent->request.config_uuid,
                  "config_dict", "classes", json_from_str_list(run, &sent->request.classes), "personalities",
                  json_from_str_list(run, &sent->target.personalities), "reboot_required",
                  sent->request.reboot_required, "turn", turn, "round", (json_int_t)round);
    Delivery delivery = {.transport = ROLE_STREAMS, .context = sent->id};
    unsigned flags = SUBMIT_TARGETED | (sent->request.dry_run ? SUBMIT_DRY_RUN : 0);
    QueueEntry entry;
    member->submitting = true;
    int status = supervisor_submit(run, member->supervisor, args, delivery, flags, &entry);
    member->submitting = false;
    if (status < 0)
        return refuse(run, member, sent->id);

    TRY(state_set(run, member->state, MEMBER_LAST_REFUSAL, NULL));
    if (entry.state == REQUEST_APPLIED)
        return 0;
    return settle(run, member, &(Result){sent->id, request_state_name(entry.state), entry.reason});
}

static int take_request(Run *run, Membership *member, const FleetRequest *sent)
{
    int is_new = seen_note(run, member->state, sent->id, sent->expires_ms);
    TRY(is_new);
    if (!is_new) {
        log_warning(run, "refused a request from the broker: %s came before, and is not replayed", sent->id);
        return 0;
    }
    int64_t now = clock_wall_ms();
    if (now > sent->expires_ms) {
        error_set(run, NO_POS, "it expired at %s, and this host's clock says %s",
                  clock_text(run, sent->expires_ms), clock_text(run, now));
        return refuse(run, member, sent->id);
    }
    if (!target_matches(&sent->target, &member->config->host))
        return settle(run, member,
                      &(Result){sent->id, RESULT_IGNORED, "the host no longer matches the target"});
    return submit(run, member, sent, 0);
}

/* 1 with a request for this host, 0 if there is nothing to do, or -1 if the record must be refused. */
static int read_request(Run *run, Membership *member, const Keyring *keys, Str text, FleetRequest *ret_sent)
{
    const char *name = member->config->host.name;
    Envelope envelope;
    json_t *payload;
    if (!text.len || member->session.joining)
        return 0;
    TRY(envelope_open_trusted(run, text, member->config->broker.fleet, keys, &envelope, &payload));
    if (str_is(envelope.kind, KIND_FORGET)) {
        member->enrolled &= strcmp(field_text(payload, "host"), name) != 0;
        return 0;
    }
    if (!str_is(envelope.kind, KIND_REQUEST))
        return error_set(run, NO_POS, "it is not a request");
    TRY(fleet_request_from_json(run, envelope.kind, payload, ret_sent));
    return strcmp(field_text(ret_sent->addressees, name), member->instance) == 0;
}

/* The place in the stream, the memory of the request and the request itself are stored as one. */
static int take_request_record(Run *run, Membership *member, const Keyring *keys, const json_t *message)
{
    Str text = json_str(json_object_get(message, "body"));
    Str position = json_to_str(run, json_object_get(message, "position"), JSON_COMPACT);
    FleetRequest sent;
    /* What could not be read back would stop every later connection. */
    TRY(wire_parse_object(run, position, &(json_t *){NULL}));
    int found = read_request(run, member, keys, text, &sent);

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, member->state, found > 0 ? STATE_DURABLE : STATE_LAZY, &transaction));
    if (found)
        TRY(found > 0 ? take_request(run, member, &sent) : refuse(run, member, wire_digest(run, text)));
    TRY(state_set(run, member->state, position_name(run, member), position.ptr));
    return state_commit(run, &transaction);
}

/* The host applies a standing request each time that it comes to match it. */
static int follow_standing(Run *run, Membership *member, const FleetRequest *sent)
{
    const char *fleet = member->config->broker.fleet;
    StandingPart known = {.issued_ms = -1};
    TRY(seen_get_standing(run, member->state, fleet, sent->standing, &known));
    bool matches = !sent->withdrawn && target_matches(&sent->target, &member->config->host);
    bool is_same = known.issued_ms == sent->issued_ms;
    if (known.issued_ms > sent->issued_ms || (is_same && known.matched == matches))
        return 0;

    int64_t round = is_same ? known.rounds : 0;
    StandingPart part = {sent->standing, sent->id, sent->issued_ms, matches, round + matches};
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, member->state, STATE_DURABLE, &transaction));
    TRY(seen_put_standing(run, member->state, fleet, &part));
    if (matches)
        TRY(submit(run, member, sent, round));
    return state_commit(run, &transaction);
}

static int take_standing_record(Run *run, Membership *member, const Keyring *keys, Str text)
{
    const char *fleet = member->config->broker.fleet;
    Session *session = &member->session;
    FleetRequest sent;
    if (!text.len)
        return 0;
    if (fleet_request_open_standing(run, text, fleet, keys, &sent) < 0) {
        if (session->standing_read)
            return refuse(run, member, wire_digest(run, text));
        log_info(run, "passing over a standing request: %s", error_message(run, error_take(run)).ptr);
        return 0;
    }
    if (session->standing_read)
        return follow_standing(run, member, &sent);

    /* A withdrawal may follow, so nothing is applied before the end. Until then the request must last. */
    if (fleet_request_open_standing(&session->run, text, fleet, keys, &sent) == 0)
        fleet_request_file_standing(&session->run, &session->standing, &sent);
    return 0;
}

int member_take_record(Run *run, Membership *member, const json_t *message)
{
    StrList problems;
    const char *lack;
    Keyring keys = member_trusted_keys(run, member, &problems, &lack);
    Session *session = &member->session;
    session->holding |= lack != NULL;
    if (stream_is_subject(stream_of_requests(run, member->config->broker.fleet), message))
        return session->holding && !session->joining ? 0 : take_request_record(run, member, &keys, message);
    Str text = json_str(json_object_get(message, "body"));
    return session->holding ? 0 : take_standing_record(run, member, &keys, text);
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = (*(const FleetRequest *const *)a)->issued_ms,
            second = (*(const FleetRequest *const *)b)->issued_ms;
    return (first > second) - (first < second);
}

static int follow_all_standing(Run *run, Membership *member)
{
    VEC(const FleetRequest *) all = {0};
    FOR_EACH (entry, &member->session.standing)
        vec_push(run, &all, entry->value);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_ages);
    FOR_EACH (sent, &all)
        TRY(follow_standing(run, member, *sent));
    return 0;
}

int member_caught_up(Run *run, Membership *member, const json_t *message)
{
    Session *session = &member->session;
    if (stream_is_subject(stream_of_requests(run, member->config->broker.fleet), message)) {
        session->requests_read = true;
        session->joining = false;
        /* A broker that has lost the requests has lost the hosts too. */
        member->enrolled &= !field_flag(message, "renewed");
    } else {
        session->standing_read = true;
        if (!session->holding)
            TRY(follow_all_standing(run, member));
        session->standing = (Map){0};
        run_done(&session->run);
    }
    if (session->requests_read && session->standing_read)
        link_settle(run, member->link);
    return 0;
}
