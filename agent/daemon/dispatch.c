/* The one way in for a request of any transport, and the one way out. */
#include "base/log.h"
#include "daemon/parts.h"
#include "daemon/targeting.h"

int dispatch_check_allowed(Run *run, const Supervisor *supervisor, const Request *request)
{
    if (supervisor->config->shadow && !request->dry_run)
        return error_set(run, NO_POS, "shadow mode is on in agent.conf, so the agent applies no request");
    return 0;
}

int dispatch_end_request(Run *run, Supervisor *supervisor, const QueueEntry *entry, Str plan)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, supervisor->state, STATE_DURABLE, &transaction));
    TRY(queue_end(run, supervisor->state, entry));
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->request_ending)
            TRY((*extension)->request_ending(run, supervisor, entry, plan));
    return state_commit(run, &transaction);
}

void dispatch_announce_end(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    clients_request_ended(run, supervisor, entry);
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->request_ended && (*extension)->request_ended(run, supervisor, entry) < 0)
            log_error(run, error_take(run));
}

int dispatch_announce_repeats(Run *run, Supervisor *supervisor)
{
    Repeats repeats = supervisor->repeats;
    UNUSED AUTO_RUN Run memory = repeats.memory;
    supervisor->repeats = (Repeats){0};
    FOR_EACH (number, &repeats.numbers) {
        /* The transaction around its submission may have been undone. */
        QueueEntry entry;
        int found = queue_get(run, supervisor->state, *number, &entry);
        TRY(found);
        if (found && entry.state >= REQUEST_APPLIED)
            dispatch_announce_end(run, supervisor, &entry);
    }
    return 0;
}

int supervisor_enqueue(Run *run, Supervisor *supervisor, QueueEntry *entry)
{
    TRY(dispatch_check_allowed(run, supervisor, &entry->request));

    AUTO_ROLLBACK Transaction transaction = {0};
    Acceptance acceptance;
    TRY(state_begin(run, supervisor->state, STATE_DURABLE, &transaction));
    TRY(queue_accept(run, supervisor->state, entry, supervisor->boot_id, &acceptance));
    if (acceptance == ACCEPTED_REPEAT) {
        entry->state = REQUEST_APPLIED;
        TRY(dispatch_end_request(run, supervisor, entry, STR("")));
    }
    TRY(state_commit(run, &transaction));

    if (acceptance == ACCEPTED_REPEAT)
        vec_push(&supervisor->repeats.memory, &supervisor->repeats.numbers, entry->request.number);
    runner_wake(supervisor);
    return 0;
}

int supervisor_withdraw(Run *run, Supervisor *supervisor, QueueEntry *entry)
{
    entry->state = REQUEST_CANCELLED;
    TRY(dispatch_end_request(run, supervisor, entry, STR("")));
    vec_push(&supervisor->repeats.memory, &supervisor->repeats.numbers, entry->request.number);
    runner_wake(supervisor);
    return 0;
}

int supervisor_submit(Run *run, Supervisor *supervisor, const json_t *args, Delivery delivery,
                      QueueEntry *ret_entry)
{
    QueueEntry entry;
    unsigned targeting = runner_waits_for_mounts(supervisor) ? TARGETING_AWAITS_MOUNTS : 0;
    TRY(targeting_make_entry(run, supervisor->config, args, targeting, &entry));
    entry.delivery = delivery;
    if (entry.state != REQUEST_IGNORED)
        TRY(supervisor_enqueue(run, supervisor, &entry));
    *ret_entry = entry;
    return 0;
}
