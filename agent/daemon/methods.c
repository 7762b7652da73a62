/* What each method of the socket does. */
#include "daemon/parts.h"
#include "daemon/report.h"
#include "state/alarm.h"

#include <inttypes.h>

static int find_request(Run *run, Supervisor *supervisor, const Call *call, Request *ret_request)
{
    if (call->method == METHOD_APPLY) {
        Submission submission = {.args = call->args, .transport = "socket", .delivery_id = call->delivery_id};
        return supervisor_submit(run, supervisor, &submission, ret_request);
    }
    int found = queue_get(run, supervisor->state, call->request, ret_request);
    if (found == 0)
        return error_set(run, NO_POS, "there is no request %" PRId64 " in the history", call->request);
    return found;
}

int methods_call(Run *run, Supervisor *supervisor, const Call *call, json_t **ret_result,
                 int64_t *ret_request)
{
    if (call->method == METHOD_STATUS)
        return status_report(run, supervisor, ret_result) < 0 ? -1 : 1;
    if (call->method == METHOD_ALARMS)
        return alarm_list(run, supervisor->state, ret_result) < 0 ? -1 : 1;

    Request request;
    TRY(find_request(run, supervisor, call, &request));
    if (call->wait && request.state <= REQUEST_RUNNING) {
        *ret_request = request.number;
        return 0;
    }
    *ret_result = report_request(run, &request);
    return 1;
}
