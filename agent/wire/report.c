#include "wire/report.h"
#include "wire/field.h"

#include <string.h>

/* Both may quote a request that is not checked yet, and could then crowd a report out of its envelope. */
#define REASON_SIZE_MAX (16 * KIB)
#define WAITING_UUID_SIZE_MAX 256

static json_t *text_or_null(Run *run, const char *text)
{
    return text ? json_from_str(run, str_from(text)) : json_null();
}

/* For text that only people read. */
static json_t *cut_text(Run *run, const char *text, size_t size_max)
{
    Str whole = str_from(text);
    if (whole.len <= size_max)
        return text_or_null(run, text);
    return json_from_str(run, str_concat(run, str_slice(whole, 0, size_max), STR("...")));
}

static json_t *short_text(Run *run, const char *text)
{
    return cut_text(run, text, REPORT_TEXT_SIZE_MAX);
}

/* A time or a count, which sums cannot overflow. */
static int64_t field_amount(const json_t *object, const char *name)
{
    int64_t amount = field_integer(object, name);
    return amount < 0 || amount > WIRE_TIME_MS_MAX ? 0 : amount;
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

json_t *prospect_to_json(Prospect prospect)
{
    return prospect == PROSPECT_UNKNOWN ? NULL : json_boolean(prospect == PROSPECT_CHANGE);
}

static Prospect prospect_from_json(const json_t *json)
{
    return json_is_true(json) ? PROSPECT_CHANGE : json_is_false(json) ? PROSPECT_NO_CHANGE : PROSPECT_UNKNOWN;
}

json_t *result_to_json(Run *run, const Result *result)
{
    return json_pack("{s:s, s:s, s:o, s:o, s:I, s:s*, s:o*, s:s*, s:o*, s:o*, s:o*}", "request",
                     result->request, "state", result->state, "reason",
                     cut_text(run, result->reason, REASON_SIZE_MAX), "plan", text_or_null(run, result->plan),
                     "run", (json_int_t)result->run, "site", result->site, "signer",
                     result->signer ? text_or_null(run, result->signer) : NULL, "sealed", result->sealed,
                     "part", result->parts ? json_integer(result->part) : NULL, "parts",
                     result->parts ? json_integer(result->parts) : NULL, "would_change",
                     prospect_to_json(result->prospect));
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
        .part = field_integer(json, "part"),
        .parts = field_integer(json, "parts"),
        .prospect = prospect_from_json(json_object_get(json, "would_change")),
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

Waiting waiting_of_request(const FleetRequest *sent, const char *state)
{
    const char *uuid = sent->request.config_uuid;
    return (Waiting){.request = sent->id,
                     .action =
                         sent->request.dry_run ? WAITING_DRY_RUN : fleet_request_action_name(sent->action),
                     .config_uuid = str_from(uuid).len ? uuid : NULL,
                     .state = state};
}

json_t *waiting_to_json(Run *run, const WaitingList *list)
{
    json_t *array = json_array();
    FOR_EACH (item, list)
        json_array_append_new(array,
                              json_pack("{s:o, s:o, s:o, s:o}", "request", text_or_null(run, item->request),
                                        "action", text_or_null(run, item->action), "config_uuid",
                                        cut_text(run, item->config_uuid, WAITING_UUID_SIZE_MAX), "state",
                                        text_or_null(run, item->state)));
    return array;
}

static WaitingList waiting_from_json(Run *run, const json_t *array)
{
    WaitingList list = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        vec_push(run, &list,
                 (Waiting){.request = field_text_or_null(item, "request"),
                           .action = field_text(item, "action"),
                           .config_uuid = field_text_or_null(item, "config_uuid"),
                           .state = field_text(item, "state")});
    }
    return list;
}

/* A path is listed whole or not at all. */
static json_t *drift_to_json(Run *run, const StrList *paths)
{
    json_t *array = json_array();
    size_t size = 0;
    FOR_EACH (path, paths) {
        json_auto_t *text = json_from_str(run, *path);
        size += json_to_str(run, text, JSON_ENCODE_ANY).len;
        if (json_array_size(array) == REPORT_DRIFT_MAX || size > REPORT_DRIFT_SIZE_MAX)
            break;
        json_array_append(array, text);
    }
    return array;
}

static json_t *later_fields(Run *run, const Report *report)
{
    StrList sites = report->sites;
    WaitingList waiting = report->waiting;
    sites.count = MIN_OF(sites.count, REPORT_SITES_MAX);
    waiting.count = MIN_OF(waiting.count, REPORT_WAITING_MAX);
    return json_pack("{s:s?, s:o, s:o, s:o, s:o, s:b, s:o, s:I, s:o, s:I, s:o, s:I}", "site", report->site,
                     "sites", json_from_str_list(run, &sites), "signer", short_text(run, report->signer),
                     "unhealthy", short_text(run, report->unhealthy), "other_alarm",
                     short_text(run, report->other_alarm), "knows_drift", report->knows_drift, "drift",
                     drift_to_json(run, &report->drift), "drift_count", (json_int_t)report->drift_count,
                     "waiting", waiting_to_json(run, &waiting), "waiting_count",
                     (json_int_t)report->waiting_count, "held_up", short_text(run, report->held_up),
                     "next_offset", (json_int_t)report->next_offset);
}

static StrList strings_if_any(Run *run, const json_t *object, const char *name)
{
    StrList strings = {0};
    if (json_object_get(object, name) && field_strings(run, object, name, &strings) < 0)
        error_take(run);
    return strings;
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
    json_object_set_new(json, "trouble", short_text(run, report->trouble));
    json_object_set_new(json, "standing", results_to_json(run, &report->standing));
    json_object_update_new(json, later_fields(run, report));
    if (str_from(report->result.request).len)
        json_object_set_new(json, "result", result_to_json(run, &report->result));
    return json;
}

Report report_from_json(Run *run, const json_t *payload)
{
    return (Report){
        .instance = field_text(payload, "instance"),
        .sent_ms = field_amount(payload, "sent_ms"),
        .interval_seconds = field_amount(payload, "interval_seconds"),
        .config_target = field_text_or_null(payload, "config_target"),
        .config_applied = field_text_or_null(payload, "config_applied"),
        .alarm = field_text_or_null(payload, "alarm"),
        .trouble = field_text_or_null(payload, "trouble"),
        .standing = results_from_json(run, json_object_get(payload, "standing")),
        .result = result_from_json(json_object_get(payload, "result")),
        .site = field_text_or_null(payload, "site"),
        .sites = strings_if_any(run, payload, "sites"),
        .signer = field_text_or_null(payload, "signer"),
        .unhealthy = field_text_or_null(payload, "unhealthy"),
        .other_alarm = field_text_or_null(payload, "other_alarm"),
        .knows_drift = field_flag(payload, "knows_drift"),
        .drift = strings_if_any(run, payload, "drift"),
        .drift_count = field_amount(payload, "drift_count"),
        .waiting = waiting_from_json(run, json_object_get(payload, "waiting")),
        .waiting_count = field_amount(payload, "waiting_count"),
        .held_up = field_text_or_null(payload, "held_up"),
        .next_offset = field_amount(payload, "next_offset"),
    };
}

const Result *results_find(const Results *results, const char *request)
{
    FOR_EACH (result, results)
        if (strcmp(result->request, request) == 0)
            return result;
    return NULL;
}
