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

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define PLAN_CUT_NOTE "\n[the rest of the plan is left out]\n"
/* Names in the state. */
#define TURN "fleet.turn"           /* New each time that a request must not be taken for a repeat. */
#define LAST_WORK "fleet.last_work" /* The last request that was applied. */

static const char *position_name(Run *run, const Membership *member)
{
    return text_format(run, "fleet.position.%s", member->config->broker.fleet);
}

/* The standing requests are read first, and then take their turns among the ordinary ones that have waited.
 * Otherwise the host could answer a request while an older one of the other kind is still to undo it. */
int member_follow_requests(Run *run, Membership *member)
{
    stream_follow(run, member->link, stream_of_standing(run, member->config->broker.fleet), NULL, "first");
    return 0;
}

static int follow_ordinary_requests(Run *run, Membership *member)
{
    const char *fleet = member->config->broker.fleet, *stored;
    json_t *position = NULL;
    TRY(state_get(run, member->state, position_name(run, member), &stored));
    if (stored)
        TRY(wire_parse_object(run, str_from(stored), &position));
    member->session.joining = !position;
    stream_follow(run, member->link, stream_of_requests(run, fleet), position, "last");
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

static bool is_same_work(Run *run, const Request *a, const Request *b)
{
    return strcmp(fleet_request_work_digest(run, a->config_uuid, &a->classes),
                  fleet_request_work_digest(run, b->config_uuid, &b->classes)) == 0;
}

/* 1 if these classes under this uuid were the host's last work, however it was targeted; or 0. */
static int is_last_work(Run *run, const Membership *member, const Request *request)
{
    const char *stored;
    json_t *work;
    TRY(state_get(run, member->state, LAST_WORK, &stored));
    if (!stored)
        return 0;
    TRY(wire_parse_object(run, str_from(stored), &work));
    Request last = {.config_uuid = field_text(work, "config_uuid")};
    TRY(field_strings(run, work, "classes", &last.classes));
    return is_same_work(run, &last, request);
}

/* 1 if a request that is queued or running may yet undo these classes; or 0. */
static int has_other_work(Run *run, const Membership *member, const Request *request)
{
    /* Nothing may leave the queue between the count and the search. */
    assert(state_in_transaction(member->state));
    QueueEntry entry = {0};
    int64_t open;
    TRY(queue_length(run, member->state, &open));
    TRY(queue_first(run, member->state, &entry));
    /* Repeats that ended at once, or are forgotten by now, may lie between those that are open. */
    for (int64_t number = entry.request.number; open > 0; number++) {
        int found = queue_get(run, member->state, number, &entry);
        TRY(found);
        if (!found || (entry.state != REQUEST_QUEUED && entry.state != REQUEST_RUNNING))
            continue;
        if (!entry.request.dry_run && !is_same_work(run, &entry.request, request))
            return 1;
        open--;
    }
    return 0;
}

/* Whether the classes are in place now, on the data that this request would read: 1 or 0. */
static int are_in_place(Run *run, const Membership *member, const FleetRequest *sent)
{
    SiteOptions site = {.personality =
                            targeting_personality(run, &member->config->host, &sent->target.personalities)};
    return owed_all_succeeded(run, member->state, &sent->request.classes,
                              origin_of(run, member->config, &site), sent->request.reboot_required);
}

typedef enum Need {
    NEED_NOTHING,
    NEED_DISPATCH, /* The dispatcher runs it unless it is a repeat whose classes are in place. */
    NEED_RUN,      /* Even if it looks like a repeat: other work has come between. */
} Need;

static int find_need(Run *run, const Membership *member, const FleetRequest *sent, int64_t round,
                     Need *ret_need)
{
    const Request *request = &sent->request;
    OwedSummary owed;
    TRY(owed_summary(run, member->state, &owed));
    bool is_target = str_is(str_from(owed.config_target), request->config_uuid);
    int in_place = is_target && !request->dry_run ? are_in_place(run, member, sent) : 0;
    TRY(in_place);
    if (!in_place) {
        *ret_need = is_target || request->dry_run ? NEED_DISPATCH : NEED_RUN;
        return 0;
    }
    int is_busy = has_other_work(run, member, request);
    TRY(is_busy);
    int is_done = round == 0 && !request->reboot_required ? is_last_work(run, member, request) : 0;
    TRY(is_done);
    *ret_need = is_busy ? NEED_RUN : is_done ? NEED_NOTHING : NEED_DISPATCH;
    return 0;
}

/* The dispatcher does not run a repeat. `turn` keeps a return to an earlier config from being taken for one,
 * and `round` a standing request that applies anew. */
static int submit(Run *run, Membership *member, const FleetRequest *sent, int64_t round)
{
    Need need;
    const char *turn;
    TRY(find_need(run, member, sent, round, &need));
    if (need == NEED_NOTHING)
        return settle(run, member, &(Result){.request = sent->id, .state = RESULT_UNCHANGED});
    if (need == NEED_RUN)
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

static int compare_ages(const void *a, const void *b)
{
    int64_t first = (*(const FleetRequest *const *)a)->issued_ms,
            second = (*(const FleetRequest *const *)b)->issued_ms;
    return (first > second) - (first < second);
}

/* Of those that were read since the host connected, oldest first. None is followed twice. */
static int follow_standing_until(Run *run, Membership *member, int64_t issued_ms)
{
    VEC(const FleetRequest *) due = {0};
    FOR_EACH (entry, &member->session.standing)
        if (((const FleetRequest *)entry->value)->issued_ms <= issued_ms)
            vec_push(run, &due, entry->value);
    if (due.count)
        qsort(due.items, due.count, sizeof *due.items, compare_ages);
    FOR_EACH (sent, &due)
        TRY(follow_standing(run, member, *sent));
    return 0;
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
    if (found > 0)
        TRY(follow_standing_until(run, member, sent.issued_ms));

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, member->state, found > 0 ? STATE_DURABLE : STATE_LAZY, &transaction));
    if (found)
        TRY(found > 0 ? take_request(run, member, &sent) : refuse(run, member, wire_digest(run, text)));
    TRY(state_set(run, member->state, position_name(run, member), position.ptr));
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
    if (session->requests_read)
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

int member_caught_up(Run *run, Membership *member, const json_t *message)
{
    Session *session = &member->session;
    if (!stream_is_subject(stream_of_requests(run, member->config->broker.fleet), message)) {
        bool is_first = !session->standing_read;
        session->standing_read = true;
        return is_first ? follow_ordinary_requests(run, member) : 0;
    }
    session->requests_read = true;
    session->joining = false;
    /* A broker that has lost the requests has lost the hosts too. */
    member->enrolled &= !field_flag(message, "renewed");
    if (!session->holding)
        TRY(follow_standing_until(run, member, INT64_MAX));
    session->standing = (Map){0};
    run_done(&session->run);
    link_settle(run, member->link);
    return 0;
}
