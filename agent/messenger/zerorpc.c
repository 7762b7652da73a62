#include "messenger/zerorpc.h"
#include "base/buf.h"
#include "messenger/messenger.h"
#include "wire/field.h"

#include <msgpack.h>
#include <string.h>

#define PROTOCOL_VERSION 3

enum { EVENT_HEADER, EVENT_NAME, EVENT_ARGS, EVENT_KWARGS, EVENT_SIZE };

static json_t *to_json(const msgpack_object *object, int depth);

static json_t *text_to_json(const char *bytes, size_t size)
{
    Str text = {bytes, size};
    return str_has_nul(text) ? NULL : json_stringn(size ? bytes : "", size);
}

static json_t *array_to_json(const msgpack_object_array *items, int depth)
{
    json_auto_t *array = json_array();
    for (uint32_t i = 0; i < items->size; i++)
        if (json_array_append_new(array, to_json(&items->ptr[i], depth)) < 0)
            return NULL;
    return json_incref(array);
}

static json_t *map_to_json(const msgpack_object_map *pairs, int depth)
{
    json_auto_t *object = json_object();
    for (uint32_t i = 0; i < pairs->size; i++) {
        json_auto_t *key = to_json(&pairs->ptr[i].key, depth);
        if (json_object_set_new(object, json_string_value(key), to_json(&pairs->ptr[i].val, depth)) < 0)
            return NULL;
    }
    return json_incref(object);
}

/* NULL for what JSON cannot hold. Bytes count as text, which is how sysinv uses them. */
static json_t *to_json(const msgpack_object *object, int depth)
{
    const msgpack_object_union *value = &object->via;
    if (depth > MESSAGE_DEPTH_MAX)
        return NULL;
    switch (object->type) {
    case MSGPACK_OBJECT_NIL:
        return json_null();
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return value->u64 <= INT64_MAX ? json_integer((json_int_t)value->u64) : NULL;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return json_real(value->f64);
    case MSGPACK_OBJECT_STR:
        return text_to_json(value->str.ptr, value->str.size);
    case MSGPACK_OBJECT_BIN:
        return text_to_json(value->bin.ptr, value->bin.size);
    case MSGPACK_OBJECT_ARRAY:
        return array_to_json(&value->array, depth + 1);
    case MSGPACK_OBJECT_MAP:
        return map_to_json(&value->map, depth + 1);
    default:
        return NULL;
    }
}

static int unpack(Run *run, Str frame, json_t **ret_event)
{
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t used = 0;
    bool is_whole = msgpack_unpack_next(&unpacked, frame.ptr, frame.len, &used) == MSGPACK_UNPACK_SUCCESS &&
                    used == frame.len;
    json_t *event = is_whole ? wire_keep(run, to_json(&unpacked.data, 0)) : NULL;
    msgpack_unpacked_destroy(&unpacked);
    if (!is_whole)
        return error_set(run, NO_POS, "it is not one MessagePack value");
    if (!event)
        return error_set(run, NO_POS, "it nests deeper than %d levels, or holds a value that JSON cannot",
                         MESSAGE_DEPTH_MAX);
    *ret_event = event;
    return 0;
}

int zerorpc_decode(Run *run, Str frame, RpcMessage *ret_message)
{
    json_t *event;
    TRY(unpack(run, frame, &event));
    const json_t *header = json_array_get(event, EVENT_HEADER), *args = json_array_get(event, EVENT_ARGS);
    const char *name = json_string_value(json_array_get(event, EVENT_NAME));
    RpcMessage message = {
        .id = field_text_or_null(header, "message_id"),
        .args = json_array_get(event, EVENT_KWARGS),
        .correlation = field_text_or_null(header, "response_to"),
    };
    if (json_array_size(event) != EVENT_SIZE || !message.id || strlen(message.id) > RPC_NAME_SIZE_MAX ||
        !name || !json_is_array(args) || !json_is_object(message.args))
        return error_set(run, NO_POS, "it is not sysinv's [header, name, args, kwargs]");

    const json_t *first = json_array_get(args, 0);
    if (message.correlation) {
        bool failed = strcmp(name, "ERR") == 0;
        message.is_last = failed || strcmp(name, "OK") == 0;
        if (failed)
            message.failure =
                text_format(run, "%s: %s", json_str(first).ptr, json_str(json_array_get(args, 1)).ptr);
    } else {
        message.method = name;
        message.correlation = message.id;
        if (json_is_object(json_object_get(first, "data")))
            message.context =
                wire_keep(run, json_pack("{s:s, s:O}", "type", field_text(first, "context_type"), "data",
                                         json_object_get(first, "data")));
    }
    *ret_message = message;
    return 0;
}

static int collect(void *out, const char *bytes, size_t size)
{
    buf_add(out, (Str){bytes, size});
    return 0;
}

static void pack_text(msgpack_packer *packer, const char *text)
{
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void pack_bytes(msgpack_packer *packer, const char *text)
{
    msgpack_pack_bin_with_body(packer, text, strlen(text));
}

static void pack_json(msgpack_packer *packer, json_t *json)
{
    const char *key;
    size_t index;
    json_t *item;
    if (json_is_object(json)) {
        msgpack_pack_map(packer, json_object_size(json));
        json_object_foreach (json, key, item) {
            pack_text(packer, key);
            pack_json(packer, item);
        }
    } else if (json_is_array(json)) {
        msgpack_pack_array(packer, json_array_size(json));
        json_array_foreach (json, index, item)
            pack_json(packer, item);
    } else if (json_is_string(json)) {
        pack_text(packer, json_string_value(json));
    } else if (json_is_integer(json)) {
        msgpack_pack_int64(packer, json_integer_value(json));
    } else if (json_is_real(json)) {
        msgpack_pack_double(packer, json_real_value(json));
    } else if (json_is_boolean(json)) {
        (json_is_true(json) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else {
        msgpack_pack_nil(packer);
    }
}

/* All of an event up to its args. */
static void pack_start(msgpack_packer *packer, const char *id, const char *response_to, const char *name)
{
    msgpack_pack_array(packer, EVENT_SIZE);
    msgpack_pack_map(packer, response_to ? 3 : 2);
    pack_text(packer, "message_id");
    pack_bytes(packer, id);
    pack_text(packer, "v");
    msgpack_pack_int(packer, PROTOCOL_VERSION);
    if (response_to) {
        pack_text(packer, "response_to");
        pack_bytes(packer, response_to);
    }
    pack_text(packer, name);
}

Str zerorpc_encode_call(Run *run, const RpcMessage *call)
{
    Buf out = {.run = run};
    msgpack_packer packer = {&out, collect};
    pack_start(&packer, call->correlation, NULL, call->method);

    /* The conductor knows a context by these keys, and only as bytes. */
    msgpack_pack_array(&packer, 1);
    msgpack_pack_map(&packer, 3);
    pack_bytes(&packer, "context");
    msgpack_pack_true(&packer);
    pack_bytes(&packer, "context_type");
    pack_bytes(&packer, field_text(call->context, "type"));
    pack_bytes(&packer, "data");
    pack_json(&packer, json_object_get(call->context, "data"));

    pack_json(&packer, call->args);
    return buf_str(&out);
}

static Str encode_reply(Run *run, const char *correlation, const char *name, json_t *args)
{
    Buf out = {.run = run};
    msgpack_packer packer = {&out, collect};
    pack_start(&packer, wire_random_id(run), correlation, name);
    pack_json(&packer, wire_keep(run, args));
    msgpack_pack_map(&packer, 0);
    return buf_str(&out);
}

Str zerorpc_encode_result(Run *run, const char *correlation, json_t *result)
{
    return encode_reply(run, correlation, "OK", json_pack("[O?]", result));
}

Str zerorpc_encode_error(Run *run, const char *correlation, const char *class_name, const char *message)
{
    return encode_reply(run, correlation, "ERR", json_pack("[s, s, s]", class_name, message, ""));
}
