/* Takes up the requests that were admitted, in the order in which they came.
 *
 * What must stay true:
 *   - Nothing leaves the inbox until the broker's requests are read to their end, so a host that was down
 *     sees a cancel before it runs what that withdraws.
 *   - A request leaves the inbox in the transaction that queues or answers it.
 *   - One that names a site leaves it, or is refused, before anything is owed; later ones wait behind it.
 *   - Its signer is judged again then, by the keys that the host has then. */
#include "daemon/remote/member.h"
#include "state/requests/inbox.h"
#include "state/requests/seen.h"

typedef int Handler(Run *run, Membership *member, const Admitted *admitted);

/* An action has one of the two, or both. */
static const struct {
    Handler *at_once; /* As it is read. */
    Handler *in_turn;
} handlers[] = {
    [ACTION_APPLY] = {.in_turn = member_apply},
    [ACTION_CHECK] = {.in_turn = member_check_health},
    [ACTION_CANCEL] = {.at_once = member_cancel},
    [ACTION_ROLLBACK] = {.at_once = member_withdraw_subjects, .in_turn = member_roll_back},
    [ACTION_WAIVE] = {.in_turn = member_waive},
    [ACTION_LOG] = {.at_once = member_send_log},
};

int member_take_in(Run *run, Membership *member, const Admitted *admitted)
{
    const FleetRequest *sent = &admitted->sent;
    if (handlers[sent->action].at_once)
        TRY(handlers[sent->action].at_once(run, member, admitted));
    if (!handlers[sent->action].in_turn)
        return 0;
    InboxItem item = {
        .id = sent->id, .asker = admitted->asker, .round = admitted->round, .envelope = sent->envelope};
    return inbox_add(run, member->state, member->config->broker.fleet, &item);
}

/* 1 if the request is to be carried out, or 0 if it has been answered. */
static int reconsider(Run *run, Membership *member, const Operators *operators, const InboxItem *item,
                      Admitted *ret_admitted)
{
    FleetRequest sent;
    int is_cancelled = seen_is_cancelled(run, member->state, item->id, item->asker);
    TRY(is_cancelled);
    if (is_cancelled)
        return member_tell(run, member, &(Result){.request = item->id, .state = RESULT_CANCELLED});
    if (fleet_request_open(run, item->envelope, member->config->broker.fleet, operators, &sent) < 0 ||
        member_admit(run, operators, &sent, ret_admitted) < 0)
        return member_refuse(run, member, item->id);
    if (!target_matches(&sent.target, &member->config->host))
        return member_tell(run, member,
                           &(Result){.request = item->id,
                                     .state = RESULT_IGNORED,
                                     .reason = "the host no longer matches the target"});
    ret_admitted->round = item->round;
    return 1;
}

/* 1 if a request has left the inbox, or 0. */
static int take_up_first(Run *run, Membership *member)
{
    InboxItems items;
    const char *lack;
    TRY(inbox_list(run, member->state, member->config->broker.fleet, 1, &items));
    if (items.count == 0) {
        member_stop_awaiting(member);
        return 0;
    }
    Operators operators = member_operators(run, member, &(StrList){0}, &lack);
    if ((member->session.holding = lack != NULL))
        return 0;

    Admitted admitted = {0};
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, member->state, STATE_DURABLE, &transaction));
    int is_due = reconsider(run, member, &operators, items.items, &admitted);
    TRY(is_due);
    int is_ready = is_due ? member_await_site(run, member, &admitted.sent) : 1;
    if (is_ready == 0)
        return 0;
    if (is_ready < 0)
        TRY(member_refuse(run, member, admitted.sent.id));
    else if (is_due)
        TRY(handlers[admitted.sent.action].in_turn(run, member, &admitted));
    TRY(inbox_remove(run, member->state, items.items->number));
    TRY(state_commit(run, &transaction));
    member_stop_awaiting(member);
    return 1;
}

int member_advance(Run *run, Membership *member)
{
    int moved = member->session.requests_read && !member->session.holding;
    while (moved > 0)
        moved = take_up_first(run, member);
    return moved;
}
