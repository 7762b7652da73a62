/* Takes what the broker brings. Nothing in it is believed, or even parsed, before its signature is. */
#include "base/clock.h"
#include "base/log.h"
#include "daemon/remote/member.h"
#include "state/requests/inbox.h"
#include "state/requests/seen.h"
#include "wire/envelope.h"
#include "wire/field.h"

#include <stdlib.h>
#include <string.h>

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

/* *position stays as it is if the host has none yet. */
static int load_position(Run *run, const Membership *member, json_t **position)
{
    const char *stored;
    TRY(state_get(run, member->state, position_name(run, member), &stored));
    return stored ? wire_parse_object(run, str_from(stored), position) : 0;
}

int member_next_offset(Run *run, const Membership *member, int64_t *ret_offset)
{
    json_t *position = NULL;
    TRY(load_position(run, member, &position));
    *ret_offset = position ? MIN_OF(field_integer(position, "offset"), INT64_MAX - 1) + 1 : 0;
    return 0;
}

static int follow_ordinary_requests(Run *run, Membership *member)
{
    const char *fleet = member->config->broker.fleet;
    json_t *position = NULL;
    TRY(load_position(run, member, &position));
    member->session.joining = !position;
    stream_follow(run, member->link, stream_of_requests(run, fleet), position, "last");
    return 0;
}

int member_admit(Run *run, const Operators *operators, const FleetRequest *sent, Admitted *ret_admitted)
{
    TRY(fleet_request_check_right(run, sent, operators));
    *ret_admitted = (Admitted){.sent = *sent,
                               .asker = key_to_text(run, &sent->signer),
                               .signer = operators_name(run, operators, &sent->signer),
                               .is_admin = keyring_find(&operators->admins, &sent->signer) != NULL};
    return 0;
}

/* A cancel holds for as long as what it withdraws does. */
static int check_unexpired(Run *run, const FleetRequest *sent)
{
    int64_t now = clock_wall_ms();
    if (now > sent->expires_ms && sent->action != ACTION_CANCEL)
        return error_set(run, NO_POS, "it expired at %s, and this host's clock says %s",
                         clock_text(run, sent->expires_ms), clock_text(run, now));
    return 0;
}

static bool is_addressee(const Membership *member, const FleetRequest *sent)
{
    return fleet_request_addresses(sent, member->config->host.name, member->instance);
}

static int take_request(Run *run, Membership *member, const Operators *operators, const FleetRequest *sent)
{
    Admitted admitted;
    /* A cancel. It is not noted as seen, since another envelope with its id may address this host. */
    if (!is_addressee(member, sent)) {
        TRY(member_admit(run, operators, sent, &admitted));
        return member_withdraw_subjects(run, member, &admitted);
    }
    int is_new = seen_note(run, member->state, sent->id, sent->expires_ms);
    TRY(is_new);
    if (!is_new) {
        log_warning(run, "refused a request from the broker: %s came before, and is not replayed", sent->id);
        return 0;
    }
    /* One who asked a host that was down has long stopped waiting, and that is no trouble to show. */
    if (sent->action == ACTION_LOG && check_unexpired(run, sent) < 0)
        return member_tell(run, member,
                           &(Result){.request = sent->id,
                                     .state = RESULT_REFUSED,
                                     .reason = error_message(run, error_take(run)).ptr});
    if (check_unexpired(run, sent) < 0 || member_admit(run, operators, sent, &admitted) < 0)
        return member_refuse(run, member, sent->id);
    return member_take_in(run, member, &admitted);
}

/* 1 with a request for this host, 0 if there is nothing to do, or -1 if the record must be refused. */
static int read_request(Run *run, Membership *member, const Operators *operators, Str text,
                        FleetRequest *ret_sent)
{
    const char *name = member->config->host.name;
    Envelope envelope;
    json_t *payload;
    if (!text.len || member->session.joining)
        return 0;
    TRY(envelope_open_trusted(run, text, member->config->broker.fleet, &operators->all, &envelope, &payload));
    if (str_is(envelope.kind, KIND_FORGET)) {
        member->enrolled &= strcmp(field_text(payload, "host"), name) != 0;
        return 0;
    }
    if (!str_is(envelope.kind, KIND_REQUEST))
        return error_set(run, NO_POS, "it is not a request");
    TRY(fleet_request_from_envelope(run, &envelope, payload, ret_sent));
    return is_addressee(member, ret_sent) || ret_sent->action == ACTION_CANCEL;
}

/* The host applies a standing request each time that it comes to match it. */
static int follow_standing(Run *run, Membership *member, const Operators *operators, const FleetRequest *sent)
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
    /* What it replaces or withdraws may still be waiting for its site. */
    if (known.id)
        TRY(inbox_remove_request(run, member->state, known.id, NULL));
    Admitted admitted;
    if (matches && member_admit(run, operators, sent, &admitted) < 0) {
        TRY(member_refuse(run, member, sent->id));
    } else if (matches) {
        admitted.round = round;
        TRY(member_take_in(run, member, &admitted));
    }
    return state_commit(run, &transaction);
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = (*(const FleetRequest *const *)a)->issued_ms,
            second = (*(const FleetRequest *const *)b)->issued_ms;
    return (first > second) - (first < second);
}

/* Of those that were read since the host connected, oldest first. None is followed twice. */
static int follow_standing_until(Run *run, Membership *member, const Operators *operators, int64_t issued_ms)
{
    VEC(const FleetRequest *) due = {0};
    FOR_EACH (entry, &member->session.standing)
        if (((const FleetRequest *)entry->value)->issued_ms <= issued_ms)
            vec_push(run, &due, entry->value);
    if (due.count)
        qsort(due.items, due.count, sizeof *due.items, compare_ages);
    FOR_EACH (sent, &due)
        TRY(follow_standing(run, member, operators, *sent));
    return 0;
}

/* The place in the stream, the memory of the request and the request itself are stored as one. */
static int take_request_record(Run *run, Membership *member, const Operators *operators,
                               const json_t *message)
{
    Str text = json_str(json_object_get(message, "body"));
    Str position = json_to_str(run, json_object_get(message, "position"), JSON_COMPACT);
    FleetRequest sent;
    /* What could not be read back would stop every later connection. */
    TRY(wire_parse_object(run, position, &(json_t *){NULL}));
    int found = read_request(run, member, operators, text, &sent);
    if (found > 0)
        TRY(follow_standing_until(run, member, operators, sent.issued_ms));

    AUTO_ROLLBACK Transaction transaction = {0};
    /* What goes to the inbox is on disk before it is taken up, and until then would only be read again. */
    bool acts_now = found > 0 && sent.action != ACTION_APPLY;
    TRY(state_begin(run, member->state, acts_now ? STATE_DURABLE : STATE_LAZY, &transaction));
    if (found)
        TRY(found > 0 ? take_request(run, member, operators, &sent)
                      : member_refuse(run, member, wire_digest(run, text)));
    TRY(state_set(run, member->state, position_name(run, member), position.ptr));
    return state_commit(run, &transaction);
}

static int take_standing_record(Run *run, Membership *member, const Operators *operators, Str text)
{
    const char *fleet = member->config->broker.fleet;
    Session *session = &member->session;
    FleetRequest sent;
    if (!text.len)
        return 0;
    if (fleet_request_open_standing(run, text, fleet, operators, &sent) < 0) {
        if (session->standing_read)
            return member_refuse(run, member, wire_digest(run, text));
        log_info(run, "passing over a standing request: %s", error_message(run, error_take(run)).ptr);
        return 0;
    }
    if (session->requests_read)
        return follow_standing(run, member, operators, &sent);

    /* A withdrawal may follow, so nothing is applied before the end. Until then the request must last. */
    if (fleet_request_open_standing(&session->run, str_copy(&session->run, text), fleet, operators, &sent) ==
        0)
        fleet_request_file_standing(&session->run, &session->standing, &sent);
    return 0;
}

int member_take_record(Run *run, Membership *member, const json_t *message)
{
    StrList problems;
    const char *lack;
    Operators operators = member_operators(run, member, &problems, &lack);
    Session *session = &member->session;
    session->holding |= lack != NULL;
    if (stream_is_subject(stream_of_requests(run, member->config->broker.fleet), message))
        return session->holding && !session->joining ? 0
                                                     : take_request_record(run, member, &operators, message);
    Str text = json_str(json_object_get(message, "body"));
    return session->holding ? 0 : take_standing_record(run, member, &operators, text);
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
    Operators operators = member_operators(run, member, &(StrList){0}, &(const char *){NULL});
    if (!session->holding)
        TRY(follow_standing_until(run, member, &operators, INT64_MAX));
    session->standing = (Map){0};
    run_done(&session->run);
    link_settle(run, member->link);
    return 0;
}
