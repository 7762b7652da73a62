#include "wire/report.h"
#include "wire/field.h"

#include <string.h>

static json_t *text_or_null(Run *run, const char *text)
{
    return text ? json_from_str(run, str_from(text)) : json_null();
}

static int64_t field_time(const json_t *object, const char *name)
{
    int64_t time = field_integer(object, name);
    return time < 0 || time > WIRE_TIME_MS_MAX ? 0 : time;
}

json_t *identity_to_json(Run *run, const Identity *identity)
{
    const HostConfig *host = &identity->host;
    return json_pack(
        "{s:s, s:o, s:o, s:o, s:s, s:I, s:s?, s:I}", "host", host->name, "uuid",
        text_or_null(run, host->uuid), "personalities", json_from_str_list(run, &host->personalities),
        "labels", json_from_str_list(run, &host->labels), "instance", identity->instance, "serial",
        (json_int_t)identity->serial, "next_key", identity->next_key, "level", (json_int_t)identity->level);
}

int identity_from_json(Run *run, const json_t *payload, Identity *ret_identity)
{
    Identity identity = {
        .host = {.name = field_text(payload, "host"), .uuid = field_text_or_null(payload, "uuid")},
        .instance = field_text(payload, "instance"),
        .serial = field_integer(payload, "serial"),
        .next_key = field_text_or_null(payload, "next_key"),
        .level = MAX_OF(field_integer(payload, "level"), 1),
    };
    TRY(field_strings(run, payload, "personalities", &identity.host.personalities));
    TRY(field_strings(run, payload, "labels", &identity.host.labels));
    if (!fleet_name_is_valid(str_from(identity.host.name), FLEET_HOST_NAME_SIZE_MAX) ||
        !fleet_name_is_valid(str_from(identity.instance), FLEET_NAME_SIZE_MAX))
        return error_set(run, NO_POS, "it names no host");
    *ret_identity = identity;
    return 0;
}

json_t *result_to_json(Run *run, const Result *result)
{
    return json_pack("{s:s, s:s, s:o, s:o, s:I, s:s*, s:o*, s:s*}", "request", result->request, "state",
                     result->state, "reason", text_or_null(run, result->reason), "plan",
                     text_or_null(run, result->plan), "run", (json_int_t)result->run, "site", result->site,
                     "signer", result->signer ? text_or_null(run, result->signer) : NULL, "sealed",
                     result->sealed);
}

Result result_from_json(const json_t *json)
{
    return (Result){
        .request = field_text(json, "request"),
        .state = field_text(json, "state"),
        .reason = field_text_or_null(json, "reason"),
        .plan = field_text_or_null(json, "plan"),
        .run = field_integer(json, "run"),
        .site = field_text_or_null(json, "site"),
        .signer = field_text_or_null(json, "signer"),
        .sealed = field_text_or_null(json, "sealed"),
    };
}

static json_t *results_to_json(Run *run, const Results *results)
{
    json_t *array = json_array();
    FOR_EACH (result, results)
        json_array_append_new(array, result_to_json(run, result));
    return array;
}

static Results results_from_json(Run *run, const json_t *array)
{
    Results results = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        vec_push(run, &results, result_from_json(json_array_get(array, i)));
    return results;
}

json_t *report_to_json(Run *run, const Report *report)
{
    json_t *json = json_object();
    json_object_set_new(json, "instance", text_or_null(run, report->instance));
    json_object_set_new(json, "sent_ms", json_integer(report->sent_ms));
    json_object_set_new(json, "interval_seconds", json_integer(report->interval_seconds));
    json_object_set_new(json, "config_target", text_or_null(run, report->config_target));
    json_object_set_new(json, "config_applied", text_or_null(run, report->config_applied));
    json_object_set_new(json, "alarm", text_or_null(run, report->alarm));
    /* An older `fanout` would take a digest here for an answer, even from a host that is down. */
    json_object_set_new(json, "work", json_null());
    json_object_set_new(json, "trouble", text_or_null(run, report->trouble));
    json_object_set_new(json, "standing", results_to_json(run, &report->standing));
    if (str_from(report->result.request).len)
        json_object_set_new(json, "result", result_to_json(run, &report->result));
    return json;
}

Report report_from_json(Run *run, const json_t *payload)
{
    return (Report){
        .instance = field_text(payload, "instance"),
        .sent_ms = field_time(payload, "sent_ms"),
        .interval_seconds = field_time(payload, "interval_seconds"),
        .config_target = field_text_or_null(payload, "config_target"),
        .config_applied = field_text_or_null(payload, "config_applied"),
        .alarm = field_text_or_null(payload, "alarm"),
        .trouble = field_text_or_null(payload, "trouble"),
        .standing = results_from_json(run, json_object_get(payload, "standing")),
        .result = result_from_json(json_object_get(payload, "result")),
    };
}

const Result *results_find(const Results *results, const char *request)
{
    FOR_EACH (result, results)
        if (strcmp(result->request, request) == 0)
            return result;
    return NULL;
}
