/* What an operator may do about earlier requests: cancel them, roll them back, or waive what they left owed.
 */
#include "base/log.h"
#include "daemon/remote/member.h"
#include "site/store.h"
#include "state/requests/history.h"
#include "state/requests/inbox.h"
#include "state/requests/owed_classes.h"
#include "state/requests/restore_points.h"
#include "state/requests/seen.h"
#include "wire/link.h"

#include <inttypes.h>
#include <string.h>

/* Where the host has its fleet's requests. */
typedef struct Holdings {
    InboxItems inbox;
    QueueEntries queue;
    RestorePoints points;
} Holdings;

static int list_holdings(Run *run, const Membership *member, Holdings *ret_holdings)
{
    QueueEntries open;
    *ret_holdings = (Holdings){0};
    TRY(inbox_list(run, member->state, member->config->broker.fleet, INT64_MAX, &ret_holdings->inbox));
    TRY(restore_points_list(run, member->state, &ret_holdings->points));
    TRY(queue_list(run, member->state, &open));
    FOR_EACH (entry, &open)
        if (strcmp(entry->delivery.transport, ROLE_STREAMS) == 0)
            vec_push(run, &ret_holdings->queue, *entry);
    return 0;
}

/* A request that a host of version 0.1 accepted has no asker, and so is an admin's to cancel. */
static int check_own(Run *run, const Admitted *admitted, const char *id, const char *asker)
{
    if (!str_list_has(&admitted->sent.subjects, str_from(id)) || str_is(str_from(asker), admitted->asker))
        return 0;
    return error_set(
        run, NO_POS,
        "it takes a key of admin_keys to cancel another key's request, and the key %s is not one",
        key_label(run, &admitted->sent.signer));
}

static int check_all_own(Run *run, const Admitted *admitted, const Holdings *holdings)
{
    FOR_EACH (item, &holdings->inbox)
        TRY(check_own(run, admitted, item->id, item->asker));
    FOR_EACH (entry, &holdings->queue)
        TRY(check_own(run, admitted, entry->delivery.context, entry->delivery.asker));
    FOR_EACH (point, &holdings->points)
        TRY(check_own(run, admitted, point->id, point->asker));
    return 0;
}

static void come_too_late(Result *answer, int64_t run_number)
{
    answer->state = RESULT_TOO_LATE;
    answer->run = MAX_OF(answer->run, run_number);
}

/* 1 if the host has withdrawn the request from its inbox or its queue, or 0. */
static int withdraw(Run *run, Membership *member, const Holdings *holdings, Str id, Result *answer)
{
    int count = inbox_remove_request(run, member->state, str_c(run, id), NULL);
    TRY(count);
    if (count)
        TRY(member_tell(run, member, &(Result){.request = str_c(run, id), .state = RESULT_CANCELLED}));
    FOR_EACH (entry, &holdings->queue) {
        if (!str_is(id, entry->delivery.context))
            continue;
        int has_begun = queue_has_begun(run, member->state, entry);
        TRY(has_begun);
        if (has_begun)
            come_too_late(answer, entry->run);
        else if (entry->state == REQUEST_QUEUED)
            TRY(supervisor_withdraw(run, member->supervisor, entry));
        count += !has_begun;
    }
    return count > 0;
}

static int cancel_one(Run *run, Membership *member, const Admitted *admitted, const Holdings *holdings,
                      Str subject, Result *answer)
{
    const char *id = str_c(run, subject), *key = admitted->is_admin ? NULL : admitted->asker;
    FOR_EACH (point, &holdings->points)
        if (str_is(subject, point->id) && point->stage != RESTORE_WAITING && point->stage != RESTORE_UNDONE)
            come_too_late(answer, point->run);
    int is_withdrawn = withdraw(run, member, holdings, subject, answer);
    TRY(is_withdrawn);
    if (is_withdrawn)
        log_notice(run, "Request %s is cancelled by %s", id, admitted->signer);
    int has_come = seen_has(run, member->state, id);
    TRY(has_come);
    if (is_withdrawn || !has_come)
        return seen_cancel(run, member->state, id, key, admitted->sent.expires_ms);

    int was_cancelled = seen_is_cancelled(run, member->state, id, admitted->asker);
    TRY(was_cancelled);
    if (!was_cancelled)
        come_too_late(answer, 0);
    return 0;
}

/* It looks and withdraws in the caller's transaction, so no worker can begin a request in between. */
static int cancel_all(Run *run, Membership *member, const Admitted *admitted, Result *ret_answer)
{
    Holdings holdings;
    *ret_answer =
        (Result){.request = admitted->sent.id, .state = RESULT_CANCELLED, .signer = admitted->signer};
    TRY(list_holdings(run, member, &holdings));
    if (!admitted->is_admin && check_all_own(run, admitted, &holdings) < 0)
        return 0;
    FOR_EACH (subject, &admitted->sent.subjects)
        TRY(cancel_one(run, member, admitted, &holdings, *subject, ret_answer));
    return 1;
}

int member_cancel(Run *run, Membership *member, const Admitted *admitted)
{
    Result answer;
    int is_allowed = cancel_all(run, member, admitted, &answer);
    TRY(is_allowed);
    return is_allowed ? member_tell(run, member, &answer) : member_refuse(run, member, admitted->sent.id);
}

int member_withdraw_subjects(Run *run, Membership *member, const Admitted *admitted)
{
    int is_allowed = cancel_all(run, member, admitted, &(Result){0});
    if (is_allowed == 0)
        log_warning(run, "refused a request from the broker: %s", error_message(run, error_take(run)).ptr);
    return is_allowed < 0 ? -1 : 0;
}

/* The run that version 0.1 made for a subject, which left no restore point; or 0, or -1. */
static int64_t find_unremembered_run(Run *run, const Membership *member, const FleetRequest *sent)
{
    RunRecords history;
    TRY(history_list(run, member->state, INT64_MAX, &history));
    FOR_EACH (record, &history) {
        if (!record->request || record->signer ||
            !str_is(str_from(record->config_uuid), sent->request.config_uuid))
            continue;
        QueueEntry entry = {.delivery.transport = ROLE_STREAMS};
        TRY(queue_get(run, member->state, record->request, &entry));
        if (strcmp(entry.delivery.transport, ROLE_STREAMS) == 0)
            return record->number;
    }
    return 0;
}

/* To answer that nothing has changed would be false: 1 if the host knows what the subjects did, or 0 with the
 * cause as the run's error. */
static int remembers_subjects(Run *run, const Membership *member, const FleetRequest *sent)
{
    bool any_has_come = false;
    FOR_EACH (subject, &sent->subjects) {
        int is_forgotten = seen_is_forgotten(run, member->state, str_c(run, *subject));
        TRY(is_forgotten);
        if (is_forgotten) {
            error_set(run, NO_POS, "nothing was rolled back: a host can undo only its last %d requests",
                      RESTORE_POINTS_MAX);
            return 0;
        }
        int has_come = seen_has(run, member->state, str_c(run, *subject));
        TRY(has_come);
        any_has_come |= has_come;
    }
    int64_t number = any_has_come ? find_unremembered_run(run, member, sent) : 0;
    TRY(number);
    if (number)
        error_set(run, NO_POS,
                  "nothing was rolled back: run %" PRId64
                  " applied it, and kept nothing for a fleet's rollback;"
                  " `agent rollback %" PRId64 "` on the host restores its files",
                  number, number);
    return !number;
}

int member_roll_back(Run *run, Membership *member, const Admitted *admitted)
{
    const FleetRequest *sent = &admitted->sent;
    int remembers = remembers_subjects(run, member, sent);
    TRY(remembers);
    if (!remembers)
        return member_refuse(run, member, sent->id);
    QueueEntry entry = {.request.purpose = PURPOSE_UNDO,
                        .terms = {.undoes = sent->subjects, .force = sent->force}};
    return member_enqueue(run, member, admitted, &entry);
}

int member_end_rollback(Run *run, Membership *member, const QueueEntry *entry, Result *result)
{
    result->site = site_store_current(run, state_config(member->state));
    if (entry->state != REQUEST_APPLIED)
        return 0;
    result->state = entry->run ? RESULT_ROLLED_BACK : RESULT_NOT_CHANGED;
    for (size_t i = 0; entry->run && i < entry->terms.undoes.count; i++)
        TRY(seen_set_outcome(run, member->state, str_c(run, entry->terms.undoes.items[i]), result->state,
                             NULL));
    return 0;
}

int member_waive(Run *run, Membership *member, const Admitted *admitted)
{
    const FleetRequest *sent = &admitted->sent;
    Result result = {.request = sent->id, .state = RESULT_NOT_OWED, .signer = admitted->signer};
    FOR_EACH (name, &sent->request.classes) {
        int waived = owed_waive(run, member->state, *name, str_from(sent->reason), admitted->signer, true);
        TRY(waived);
        if (waived)
            result.state = RESULT_WAIVED;
    }
    return member_tell(run, member, &result);
}
