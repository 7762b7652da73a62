/* What each method of the socket does, and who may call it. */
#include "daemon/parts.h"
#include "daemon/report.h"
#include "daemon/socket.h"
#include "state/alarm.h"

#include <inttypes.h>

static Answer answer_about(Run *run, const Call *call, const QueueEntry *entry)
{
    if (call->wait && entry->state <= REQUEST_RUNNING)
        return (Answer){.awaited_request = entry->request.number};
    return (Answer){.result = report_request(run, entry)};
}

static int call_apply(Run *run, Supervisor *supervisor, const Call *call, Answer *answer)
{
    QueueEntry entry;
    TRY(supervisor_submit(run, supervisor, call->args,
                          (Delivery){.transport = TRANSPORT_SOCKET, .id = call->delivery_id}, &entry));
    *answer = answer_about(run, call, &entry);
    return 0;
}

static int call_request_status(Run *run, Supervisor *supervisor, const Call *call, Answer *answer)
{
    QueueEntry entry;
    int found = queue_get(run, supervisor->state, call->request, &entry);
    TRY(found);
    if (!found)
        return error_set(run, NO_POS, "there is no request %" PRId64 " in the history", call->request);
    *answer = answer_about(run, call, &entry);
    return 0;
}

static int call_status(Run *run, Supervisor *supervisor, UNUSED const Call *call, Answer *answer)
{
    return status_report(run, supervisor, &answer->result);
}

static int call_alarms(Run *run, Supervisor *supervisor, UNUSED const Call *call, Answer *answer)
{
    supervisor_recover(run, supervisor);
    return alarm_list(run, supervisor->state, &answer->result);
}

static const struct {
    Right needs;
    int (*call)(Run *run, Supervisor *supervisor, const Call *call, Answer *answer);
} methods[] = {
    [METHOD_APPLY] = {RIGHT_APPLY, call_apply},
    [METHOD_REQUEST_STATUS] = {RIGHT_READ, call_request_status},
    [METHOD_STATUS] = {RIGHT_READ, call_status},
    [METHOD_ALARMS] = {RIGHT_READ, call_alarms},
};
_Static_assert(COUNT_OF(methods) == METHOD_COUNT, "each method has a row");

int methods_call(Run *run, Supervisor *supervisor, const Call *call, unsigned rights, Answer *ret_answer)
{
    if (!(rights & methods[call->method].needs))
        return error_set(run, NO_POS, "permission denied: this user may not call '%s'",
                         protocol_method_name(call->method));
    Answer answer = {0};
    TRY(methods[call->method].call(run, supervisor, call, &answer));
    *ret_answer = answer;
    return 0;
}
