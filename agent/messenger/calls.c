#include "messenger/calls.h"
#include "base/secrets.h"
#include "messenger/messenger.h"
#include "wire/field.h"
#include "wire/sysinv.h"

/* By id, oldest first: {context, sender, correlation}. */
static json_t *calls;
/* From the correlation of each report under way to its number. */
static json_t *reports;

static void remember(const char *id, json_t *call)
{
    calls = calls ?: json_object();
    json_object_set_new(calls, id, call);
    if (json_object_size(calls) > CALLS_REMEMBERED_MAX)
        json_object_del(calls, json_object_iter_key(json_object_iter(calls)));
}

void calls_forward(Run *run, const RpcMessage *call, const char *sender, bool redelivered)
{
    const char *id = call->id ?: wire_digest(run, json_to_str(run, call->args, JSON_SORT_KEYS));
    json_t *context = call->context;
    if (context && json_to_str(run, context, JSON_COMPACT).len > RPC_CONTEXT_SIZE_MAX)
        context = NULL;
    remember(id, json_pack("{s:O*, s:s*, s:s*}", "context", context, "sender", sender, "correlation",
                           call->correlation));
    messenger_tell(run, "call",
                   json_pack("{s:s, s:O, s:o?, s:b, s:b}", "id", id, "args", call->args, "context",
                             sysinv_context_without_secrets(context), "anonymous", !call->id, "redelivered",
                             redelivered));
}

bool calls_take_caller(Run *run, const json_t *answer, const char **ret_sender, const char **ret_correlation)
{
    json_t *call = json_object_get(calls, field_text(answer, "id"));
    if (!json_object_get(call, "sender"))
        return false;
    *ret_sender = str_c(run, str_from(field_text(call, "sender")));
    *ret_correlation = field_text(call, "correlation");
    json_object_del(call, "sender");
    return true;
}

RpcMessage calls_begin_report(Run *run, const json_t *report, const char **ret_superseded)
{
    json_t *number = json_object_get(report, "number"), *other;
    const char *correlation;
    *ret_superseded = NULL;
    json_object_foreach (reports, correlation, other)
        if (json_equal(number, other))
            *ret_superseded = str_c(run, str_from(correlation));
    json_object_del(reports, *ret_superseded);

    const json_t *cause = json_object_get(calls, field_text_or_null(report, "call"));
    RpcMessage call = {
        .method = field_text(report, "method"),
        .args = json_object_get(report, "args"),
        .context = json_object_get(cause, "context") ?: json_object_get(report, "context"),
        .correlation = wire_random_id(run),
    };
    reports = reports ?: json_object();
    json_object_set(reports, call.correlation, number);
    return call;
}

/* An error from the conductor may quote the call that caused it. */
static Str without_tokens(Run *run, Str text)
{
    const char *id;
    json_t *call;
    json_object_foreach (calls, id, call) {
        const json_t *data = json_object_get(json_object_get(call, "context"), "data");
        Str token = str_from(field_text(data, "auth_token"));
        if (token.len && str_contains(text, token))
            text = str_replace(run, text, token, STR(SECRET_MASK));
    }
    return text;
}

bool calls_end_report(Run *run, const char *correlation, const RpcMessage *reply)
{
    json_t *number = json_object_get(reports, correlation);
    if (!number || !reply->is_last)
        return false;
    json_t *failure =
        reply->failure ? json_from_str(run, without_tokens(run, str_from(reply->failure))) : NULL;
    messenger_tell(run, "reported", json_pack("{s:O, s:o?}", "number", number, "failure", failure));
    json_object_del(reports, correlation);
    return true;
}

void calls_forget_reports(void)
{
    json_object_clear(reports);
}
