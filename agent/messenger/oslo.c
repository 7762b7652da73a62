#include "messenger/oslo.h"
#include "messenger/messenger.h"
#include "wire/field.h"

#include <string.h>

#define CONTEXT_PREFIX "_context_"

static bool nests_within(json_t *json, int depth)
{
    const char *key;
    size_t index;
    json_t *item;
    if (depth < 0)
        return false;
    json_object_foreach (json, key, item)
        if (!nests_within(item, depth - 1))
            return false;
    json_array_foreach (json, index, item)
        if (!nests_within(item, depth - 1))
            return false;
    return true;
}

static json_t *gather_context(Run *run, json_t *fields)
{
    json_t *data = wire_keep(run, json_object()), *value;
    const char *key;
    json_object_foreach (fields, key, value)
        if (str_starts_with(str_from(key), STR(CONTEXT_PREFIX)))
            json_object_set(data, key + strlen(CONTEXT_PREFIX), value);
    return json_object_size(data) ? wire_keep(run, json_pack("{s:s, s:O}", "type", "request", "data", data))
                                  : NULL;
}

static const char *failure_text(Run *run, const json_t *failure)
{
    json_t *exception;
    if (!failure || json_is_null(failure))
        return NULL;
    if (wire_parse_object(run, json_str(failure), &exception) < 0)
        return error_message(run, error_take(run)).ptr;
    return text_format(run, "%s: %s", field_text(exception, "class"), field_text(exception, "message"));
}

int oslo_decode(Run *run, Str body, RpcMessage *ret_message)
{
    json_t *fields;
    TRY(wire_parse_object(run, body, &fields));
    if (json_object_get(fields, "oslo.message")) {
        if (!str_starts_with(str_from(field_text(fields, "oslo.version")), STR("2.")))
            return error_set(run, NO_POS, "its envelope is not of version 2");
        TRY(wire_parse_object(run, json_str(json_object_get(fields, "oslo.message")), &fields));
    }
    if (!nests_within(fields, MESSAGE_DEPTH_MAX))
        return error_set(run, NO_POS, "it nests deeper than %d levels", MESSAGE_DEPTH_MAX);

    RpcMessage message = {
        .method = field_text_or_null(fields, "method"),
        .args = json_object_get(fields, "args"),
        .context = gather_context(run, fields),
        .correlation = field_text_or_null(fields, "_msg_id"),
        .failure = failure_text(run, json_object_get(fields, "failure")),
    };
    message.id = field_text_or_null(fields, "_unique_id") ?: message.correlation;
    message.reply_queue = field_text_or_null(fields, "_reply_q") ?: message.correlation;
    message.is_last = message.failure || field_flag(fields, "ending");
    if (!json_is_object(message.args))
        message.args = wire_keep(run, json_object());
    if (str_from(message.id).len > RPC_NAME_SIZE_MAX ||
        str_from(message.reply_queue).len > RPC_NAME_SIZE_MAX ||
        str_from(message.correlation).len > RPC_NAME_SIZE_MAX)
        return error_set(run, NO_POS, "it has an id of more than %d bytes", RPC_NAME_SIZE_MAX);
    *ret_message = message;
    return 0;
}

static Str wrap(Run *run, json_t *fields)
{
    json_object_set_new(fields, "_unique_id", json_string(wire_random_id(run)));
    json_auto_t *envelope = json_pack("{s:s, s:s}", "oslo.version", "2.0", "oslo.message",
                                      json_to_str(run, fields, JSON_ENSURE_ASCII).ptr);
    return json_to_str(run, envelope, 0);
}

Str oslo_encode_call(Run *run, const RpcMessage *call)
{
    json_auto_t *fields = json_pack("{s:s, s:n, s:O, s:s, s:s}", "method", call->method, "namespace", "args",
                                    call->args, "version", "1.0", "_msg_id", call->correlation);
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(call->context, "data"), key, value)
        json_object_set(fields, text_format(run, CONTEXT_PREFIX "%s", key), value);
    return wrap(run, fields);
}

Str oslo_encode_reply(Run *run, const char *correlation, json_t *failure, bool is_last)
{
    json_auto_t *fields = json_pack("{s:n, s:O?, s:s?, s:o*}", "result", "failure", failure, "_msg_id",
                                    correlation, "ending", is_last ? json_true() : NULL);
    return wrap(run, fields);
}
