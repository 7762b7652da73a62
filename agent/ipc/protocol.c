#include "ipc/protocol.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "request/names.h"

#include <string.h>

/* Of a client's text, a message repeats so much. */
#define QUOTED_SIZE_MAX 80

static const char *quoted(Run *run, Str text)
{
    return text_format(run, "'%.*s%s'", STR_ARG(str_slice(text, 0, QUOTED_SIZE_MAX)),
                       text.len > QUOTED_SIZE_MAX ? "..." : "");
}

/* Python's None is as good as no member. */
static const json_t *member(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static int read_flag(Run *run, const json_t *object, const char *name, bool *ret_flag)
{
    const json_t *value = member(object, name);
    if (value && !json_is_boolean(value))
        return error_set(run, NO_POS, "'%s' must be true or false", name);
    *ret_flag = json_is_true(value);
    return 0;
}

static int read_identifier(Run *run, const json_t *object, const char *name, const char **ret_text)
{
    const json_t *value = member(object, name);
    if (value && !name_is_identifier(json_str(value)))
        return error_set(run, NO_POS, "'%s' must be text of letters, digits and hyphens, such as a UUID",
                         name);
    *ret_text = json_string_value(value);
    return 0;
}

/* sysinv sends a plain string where it means a list of one. */
static int read_names(Run *run, const json_t *dict, const char *name, StrList *ret_names)
{
    const json_t *value = member(dict, name), *element;
    StrList names = str_split(run, json_str(value), STR(","));
    bool all_text = !value || json_is_string(value) || json_is_array(value);
    size_t index;
    json_array_foreach (value, index, element) {
        all_text &= json_is_string(element);
        vec_push(run, &names, json_str(element));
    }
    if (!all_text)
        return error_set(run, NO_POS, "'config_dict.%s' must be a list of texts", name);
    FOR_EACH (each, &names)
        *each = str_copy(run, json_is_string(value) ? str_trim(*each) : *each);
    *ret_names = names;
    return 0;
}

/* sysinv may leave `classes` out, but a request that misspells it must not succeed by doing nothing. */
static int check_no_misspelling(Run *run, const json_t *dict)
{
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)dict, key, value) {
        Suggestion nearest = {.typed = str_from(key)};
        suggest_consider(&nearest, STR("classes"));
        if (strcmp(key, "classes") != 0 && *suggest_text(run, &nearest))
            return error_set(run, NO_POS, "'config_dict' has %s and no classes; did you mean 'classes'?",
                             quoted(run, str_from(key)));
    }
    return 0;
}

/* Dropped unread, any of these would have the request succeed at something else than was meant. */
static int check_nothing_misplaced(Run *run, const json_t *args)
{
    static const char *const keys[] = {"classes", "personalities", "host_uuids", "reboot_required",
                                       "puppet_path"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (member(args, keys[i]))
            return error_set(run, NO_POS, "'%s' belongs in 'config_dict'", keys[i]);
    return 0;
}

/* Dropped unread, such a wish would have the host changed by one who meant only to look. */
static int refuse_dry_run(Run *run, const json_t *object)
{
    static const char *const keys[] = {"dry_run", "dry-run", "noop"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (member(object, keys[i]) && !json_is_false(member(object, keys[i])))
            return error_set(run, NO_POS, "a request cannot have '%s'; use 'agent apply --dry-run'", keys[i]);
    return 0;
}

static int read_classes(Run *run, const json_t *dict, StrList *classes)
{
    TRY(read_names(run, dict, "classes", classes));
    if (classes->count > REQUEST_CLASSES_MAX)
        return error_set(run, NO_POS, "a request may name %d classes at most", REQUEST_CLASSES_MAX);
    FOR_EACH (name, classes)
        if (!name_is_class(*name))
            return error_set(run, NO_POS, "'config_dict.classes' has %s, which is not the name of a class",
                             quoted(run, *name));
    return classes->count ? 0 : check_no_misspelling(run, dict);
}

static bool is_deeper_than(const json_t *value, int depth)
{
    if (depth == 0)
        return json_is_object(value) || json_is_array(value);
    const char *key;
    const json_t *inner;
    size_t index;
    json_object_foreach ((json_t *)value, key, inner)
        if (is_deeper_than(inner, depth - 1))
            return true;
    json_array_foreach (value, index, inner)
        if (is_deeper_than(inner, depth - 1))
            return true;
    return false;
}

int protocol_read_apply(Run *run, const json_t *args, Request *ret_request, Addressing *ret_addressing)
{
    Request request = {0};
    Addressing addressing = {0};
    const json_t *dict = member(args, "config_dict");
    if (!json_is_object(args))
        return error_set(run, NO_POS, "'args' must be an object with 'config_uuid' and 'config_dict'");
    if (is_deeper_than(args, REQUEST_DEPTH_MAX))
        return error_set(run, NO_POS, "'args' is nested deeper than the limit of %d", REQUEST_DEPTH_MAX);
    TRY(read_identifier(run, args, "config_uuid", &request.config_uuid));
    if (!request.config_uuid)
        return error_set(run, NO_POS, "'args' lacks 'config_uuid'");
    if (!json_is_object(dict))
        return error_set(run, NO_POS, "'args' needs 'config_dict', an object");

    bool force;
    TRY(check_nothing_misplaced(run, args));
    TRY(refuse_dry_run(run, args));
    TRY(refuse_dry_run(run, dict));
    TRY(read_classes(run, dict, &request.classes));
    TRY(read_names(run, dict, "personalities", &addressing.personalities));
    TRY(read_names(run, dict, "host_uuids", &addressing.host_uuids));
    TRY(read_flag(run, dict, "force", &force));
    TRY(read_flag(run, dict, "reboot_required", &request.reboot_required));
    addressing.names_personalities = member(dict, "personalities") != NULL;

    const json_t *path = member(dict, "puppet_path");
    if (path && (!str_starts_with(json_str(path), STR("/")) || str_has_nul(json_str(path))))
        return error_set(run, NO_POS, "'config_dict.puppet_path' must be an absolute path");
    addressing.puppet_path = json_string_value(path);
    *ret_request = request;
    *ret_addressing = addressing;
    return 0;
}

static int read_apply_call(Run *run, const json_t *message, Call *call)
{
    call->args = member(message, "args");
    TRY(refuse_dry_run(run, message));
    return protocol_read_apply(run, call->args, &(Request){0}, &(Addressing){0});
}

static int read_request_number(Run *run, const json_t *message, Call *call)
{
    call->request = json_integer_value(member(member(message, "args"), "request"));
    return call->request > 0 ? 0 : error_set(run, NO_POS, "'args' needs 'request', the number of a request");
}

static const struct {
    const char *name;
    int (*read_args)(Run *run, const json_t *message, Call *call); /* NULL if it takes none. */
} methods[] = {
    [METHOD_APPLY] = {METHOD_APPLY_NAME, read_apply_call},
    [METHOD_REQUEST_STATUS] = {"request_status", read_request_number},
    [METHOD_STATUS] = {"status"},
    [METHOD_ALARMS] = {"alarms"},
};
_Static_assert(COUNT_OF(methods) == METHOD_COUNT, "each method has a row");

const char *protocol_method_name(Method method)
{
    return methods[method].name;
}

static int read_method(Run *run, const json_t *message, Method *ret_method)
{
    const json_t *name = member(message, "method");
    if (!json_is_string(name))
        return error_set(run, NO_POS, "the request needs 'method', as text");
    Suggestion nearest = {.typed = str_slice(json_str(name), 0, QUOTED_SIZE_MAX)};
    for (size_t i = 0; i < METHOD_COUNT; i++) {
        if (str_is(json_str(name), methods[i].name)) {
            *ret_method = (Method)i;
            return 0;
        }
        suggest_consider(&nearest, str_from(methods[i].name));
    }
    return error_set(run, NO_POS, "unknown method %s%s", quoted(run, json_str(name)),
                     suggest_text(run, &nearest));
}

int protocol_read_call(Run *run, const json_t *message, Call *ret_call)
{
    Call call = {0};
    TRY(read_method(run, message, &call.method));
    TRY(read_flag(run, message, "wait", &call.wait));
    TRY(read_identifier(run, message, "_unique_id", &call.delivery_id));
    if (methods[call.method].read_args)
        TRY(methods[call.method].read_args(run, message, &call));
    *ret_call = call;
    return 0;
}

static int parse_line(Run *run, Str line, json_t **ret_message)
{
    json_error_t failure;
    json_auto_t *message = json_loadb(line.ptr, line.len, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &failure);
    if (!message) {
        /* What Jansson quotes could be part of a token. */
        Str cause, quotation;
        str_cut(str_from(failure.text), STR(" near "), &cause, &quotation);
        return error_set(run, NO_POS, "the request is not valid JSON, at column %d: %.*s", failure.column,
                         STR_ARG(cause));
    }
    if (!json_is_object(message))
        return error_set(run, NO_POS, "the request must be a JSON object on one line");
    *ret_message = json_incref(message);
    return 0;
}

json_t *protocol_translate(Run *run, Str line)
{
    line = utf8_skip_bom(line);
    if (str_trim(line).len == 0)
        return json_pack("{s:s}", "type", "blank");

    json_auto_t *message = NULL;
    Call call;
    if (parse_line(run, line, &message) < 0 || protocol_read_call(run, message, &call) < 0)
        return json_pack("{s:s, s:o}", "type", "refusal", "message",
                         json_from_str(run, error_message(run, error_take(run))));

    json_t *args = json_pack("{s:I, s:O*, s:O*}", "request", (json_int_t)call.request, "config_uuid",
                             json_object_get(call.args, "config_uuid"), "config_dict",
                             json_object_get(call.args, "config_dict"));
    return json_pack("{s:s, s:s, s:b, s:s*, s:o}", "type", "call", "method", methods[call.method].name,
                     "wait", call.wait, "_unique_id", call.delivery_id, "args", args);
}
