/* The one way in for a request of any transport, and the one way out. */
#include "base/log.h"
#include "daemon/parts.h"
#include "daemon/targeting.h"

int dispatch_end_request(Run *run, Supervisor *supervisor, const Request *request, Str plan)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, supervisor->state, STATE_DURABLE, &transaction));
    TRY(queue_end(run, supervisor->state, request));
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->request_ending)
            TRY((*extension)->request_ending(run, supervisor, request, plan));
    return state_commit(run, &transaction);
}

void dispatch_announce_end(Run *run, Supervisor *supervisor, const Request *request)
{
    clients_request_ended(run, supervisor, request);
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->request_ended && (*extension)->request_ended(run, supervisor, request) < 0)
            log_error(run, error_take(run));
}

int dispatch_announce_repeats(Run *run, Supervisor *supervisor)
{
    Repeats repeats = supervisor->repeats;
    UNUSED AUTO_RUN Run memory = repeats.memory;
    supervisor->repeats = (Repeats){0};
    FOR_EACH (number, &repeats.numbers) {
        /* The transaction around its submission may have been undone. */
        Request request;
        int found = queue_get(run, supervisor->state, *number, &request);
        TRY(found);
        if (found && request.state == REQUEST_APPLIED)
            dispatch_announce_end(run, supervisor, &request);
    }
    return 0;
}

int supervisor_submit(Run *run, Supervisor *supervisor, const Submission *submission, Request *ret_request)
{
    ApplyArgs apply;
    Request request;
    TRY(protocol_read_apply(run, submission->args, &apply));
    TRY(targeting_make_request(run, supervisor->config, &apply, submission->already_targeted, &request));
    request.transport = submission->transport;
    request.delivery_id = submission->delivery_id;
    request.context = submission->context;
    request.dry_run = submission->dry_run;
    if (request.state == REQUEST_IGNORED) {
        *ret_request = request;
        return 0;
    }

    AUTO_ROLLBACK Transaction transaction = {0};
    Acceptance acceptance;
    TRY(state_begin(run, supervisor->state, STATE_DURABLE, &transaction));
    TRY(queue_accept(run, supervisor->state, &request, supervisor->boot_id, &acceptance));
    if (acceptance == ACCEPTED_REPEAT) {
        request.state = REQUEST_APPLIED;
        TRY(dispatch_end_request(run, supervisor, &request, STR("")));
    }
    TRY(state_commit(run, &transaction));

    if (acceptance == ACCEPTED_REPEAT)
        vec_push(&supervisor->repeats.memory, &supervisor->repeats.numbers, request.number);
    runner_wake(supervisor);
    *ret_request = request;
    return 0;
}
