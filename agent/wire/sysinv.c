#include "wire/sysinv.h"
#include "wire/field.h"

#include <string.h>

#define INTERNAL_ERROR_CODE 500
#define REBOOT_BIT 8

bool sysinv_is_true(const json_t *json)
{
    return json_is_true(json) || json_number_value(json) != 0 || json_string_length(json) ||
           json_array_size(json) || json_object_size(json);
}

json_t *sysinv_exception(Run *run, const char *class_name, const char *module, Str message)
{
    json_auto_t *text = json_from_free_text(run, message);
    json_auto_t *exception = json_pack("{s:s, s:s, s:O, s:[], s:[O], s:{}}", "class", class_name, "module",
                                       module, "message", text, "tb", "args", text, "kwargs");
    if (strcmp(class_name, SYSINV_EXCEPTION) == 0)
        json_object_set_new(exception, "kwargs", json_pack("{s:i}", "code", INTERNAL_ERROR_CODE));
    return json_from_str(run, json_to_str(run, exception, JSON_ENSURE_ASCII));
}

static bool wants_report(const json_t *config_dict)
{
    return sysinv_is_true(json_object_get(config_dict, "report_status"));
}

/* The conductor's callbacks read their own keys from it, so every key goes back. */
static json_t *returned_dict(const char *host_uuid, const json_t *config_dict)
{
    json_t *dict = json_deep_copy(config_dict);
    json_object_set_new(dict, "host_uuid", json_string(host_uuid));
    return dict;
}

json_t *sysinv_success_call(Run *run, const char *host_uuid, const char *config_uuid,
                            const json_t *config_dict)
{
    json_t *update = json_pack("{s:o}", "config_applied", json_from_str(run, str_from(config_uuid)));
    if (wants_report(config_dict))
        json_object_update_new(update, json_pack("{s:o, s:s, s:n, s:O*}", "config_dict",
                                                 returned_dict(host_uuid, config_dict), "status",
                                                 "report_success", "error", "puppet_path",
                                                 json_object_get(config_dict, "puppet_path")));
    return json_pack("{s:s, s:{s:s, s:o}}", "method", "iconfig_update_by_ihost", "args", "ihost_uuid",
                     host_uuid, "imsg_dict", update);
}

json_t *sysinv_reboot_call(Run *run, const char *host_uuid, const char *config_uuid)
{
    json_t *call = sysinv_success_call(run, host_uuid, config_uuid, NULL);
    json_object_set_new(json_object_get(json_object_get(call, "args"), "imsg_dict"), "reboot_completed",
                        json_true());
    return call;
}

json_t *sysinv_failure_call(Run *run, const char *host_uuid, const json_t *config_dict, Str message)
{
    if (!wants_report(config_dict))
        return NULL;
    return json_pack("{s:s, s:{s:o, s:s, s:o}}", "method", "report_config_status", "args", "iconfig",
                     returned_dict(host_uuid, config_dict), "status", "report_failure", "error",
                     sysinv_exception(run, SYSINV_EXCEPTION, SYSINV_EXCEPTION_MODULE, message));
}

json_t *sysinv_admin_context(Run *run)
{
    const char *id = wire_random_id(run);
    const char *request_id =
        text_format(run, "req-%.8s-%.4s-%.4s-%.4s-%.12s", id, id + 8, id + 12, id + 16, id + 20);
    return json_pack("{s:s, s:{s:n, s:b, s:b, s:b, s:n, s:s}}", "type", "base_request", "data", "user",
                     "is_admin", true, "read_only", false, "show_deleted", false, "auth_token", "request_id",
                     request_id);
}

json_t *sysinv_context_without_secrets(const json_t *context)
{
    json_t *copy = json_deep_copy(context), *data = json_object_get(copy, "data"), *value;
    const char *name;
    json_object_foreach (data, name, value)
        if (strcasestr(name, "token") || strcasestr(name, "password"))
            json_object_set_new(data, name, json_null());
    return copy;
}

/* 0 if it is none. */
static int first_digit(const char *config_uuid)
{
    int64_t digit;
    return str_to_int(str_slice(str_from(config_uuid), 0, 1), 16, &digit) ? (int)digit : 0;
}

bool sysinv_uuid_asks_for_reboot(const char *config_uuid)
{
    return first_digit(config_uuid) & REBOOT_BIT;
}

const char *sysinv_runtime_uuid(Run *run, const char *config_uuid)
{
    if (!sysinv_uuid_asks_for_reboot(config_uuid))
        return config_uuid;
    return text_format(run, "%d%s", first_digit(config_uuid) & ~REBOOT_BIT, config_uuid + 1);
}
