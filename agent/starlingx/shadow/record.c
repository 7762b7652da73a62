#include "starlingx/shadow/record.h"
#include "base/log.h"
#include "base/utf8.h"

/* Far more than any count or time, and far less than a sum of them can hold. */
#define NUMBER_MAX ((json_int_t)1 << 44)

static const char *const doubt_names[] = {
    [DOUBT_NONE] = "none",
    [DOUBT_VARIES] = "varies",
    [DOUBT_EARLIER_CHANGE] = "earlier_change",
    [DOUBT_FAILURE] = "failure",
};

void shadow_record_add(Run *run, ShadowRecord *record, Finding finding)
{
    FindingList *list = finding.doubt == DOUBT_NONE ? &record->differences : &record->open_points;
    if (list->count++ < RECORD_FINDINGS_MAX)
        vec_push(run, &list->kept, finding);
}

ShadowVerdict shadow_verdict(const ShadowRecord *record)
{
    if (record->differences.count)
        return SHADOW_DIFFERS;
    if (record->gap.len)
        return SHADOW_NOT_COMPARED;
    return record->open_points.count ? SHADOW_INCONCLUSIVE : SHADOW_AGREES;
}

const char *shadow_verdict_name(ShadowVerdict verdict)
{
    static const char *const names[] = {
        [SHADOW_AGREES] = "agrees",
        [SHADOW_DIFFERS] = "differs",
        [SHADOW_INCONCLUSIVE] = "inconclusive",
        [SHADOW_NOT_COMPARED] = "not_compared",
    };
    return names[verdict];
}

static json_t *short_json(Run *run, Str text)
{
    text = utf8_repair(run, text);
    if (utf8_length(text) > RECORD_TEXT_LENGTH_MAX)
        text = str_concat(run, str_slice(text, 0, utf8_offset(text, RECORD_TEXT_LENGTH_MAX - 3)), STR("..."));
    return json_from_str(run, text);
}

/* Masked first, since a cut could leave a part of a secret. */
static json_t *text_json(Run *run, Str text)
{
    return short_json(run, log_mask(run, text));
}

json_t *shadow_finding_to_json(Run *run, const Finding *finding)
{
    return json_pack("{s:o, s:o, s:o, s:s}", "part", short_json(run, finding->part), "subject",
                     text_json(run, finding->subject), "detail", short_json(run, finding->detail), "doubt",
                     doubt_names[finding->doubt]);
}

json_t *shadow_record_to_json(Run *run, const ShadowRecord *record)
{
    json_t *findings = json_array();
    FOR_EACH (finding, &record->differences.kept)
        json_array_append_new(findings, shadow_finding_to_json(run, finding));
    FOR_EACH (finding, &record->open_points.kept)
        json_array_append_new(findings, shadow_finding_to_json(run, finding));
    return json_pack("{s:i, s:I, s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:o, s:I, s:I, s:I}", "format",
                     RECORD_FORMAT, "started_ms", (json_int_t)record->started_ms, "manifest",
                     short_json(run, record->manifest), "log", short_json(run, record->log), "agent_version",
                     short_json(run, record->agent_version), "puppet_version",
                     short_json(run, record->puppet_version), "gap", text_json(run, record->gap),
                     "differences", (json_int_t)record->differences.count, "open_points",
                     (json_int_t)record->open_points.count, "findings", findings, "puppet_ms",
                     (json_int_t)record->puppet_ms, "agent_ms", (json_int_t)record->agent_ms, "held_ms",
                     (json_int_t)record->held_ms);
}

static int read_text(Run *run, const json_t *object, const char *key, Str *ret_text)
{
    const json_t *json = json_object_get(object, key);
    if (!json_is_string(json))
        return error_set(run, NO_POS, "'%s' is not a string", key);
    *ret_text = str_copy(run, json_str(json));
    return 0;
}

static int read_number(Run *run, const json_t *object, const char *key, int64_t least, int64_t *ret_number)
{
    const json_t *json = json_object_get(object, key);
    if (!json_is_integer(json) || json_integer_value(json) < least || json_integer_value(json) > NUMBER_MAX)
        return error_set(run, NO_POS, "'%s' is not a number in its range", key);
    *ret_number = json_integer_value(json);
    return 0;
}

static int read_finding(Run *run, const json_t *json, ShadowRecord *record)
{
    Finding finding = {0};
    TRY(read_text(run, json, "part", &finding.part));
    TRY(read_text(run, json, "subject", &finding.subject));
    TRY(read_text(run, json, "detail", &finding.detail));
    for (; finding.doubt < COUNT_OF(doubt_names); finding.doubt++) {
        if (str_is(json_str(json_object_get(json, "doubt")), doubt_names[finding.doubt])) {
            shadow_record_add(run, record, finding);
            return 0;
        }
    }
    return error_set(run, NO_POS, "a finding has an unknown 'doubt'");
}

int shadow_record_parse(Run *run, Str text, ShadowRecord *ret_record)
{
    json_error_t error;
    json_auto_t *json = json_loadb(text.ptr ?: "", text.len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!json)
        return error_set(run, NO_POS, "it is not JSON, at byte %d", error.position);
    int64_t format;
    TRY(read_number(run, json, "format", 1, &format));
    if (format != RECORD_FORMAT)
        return error_set(run, NO_POS, "it is in format %jd, and this agent reads format %d", (intmax_t)format,
                         RECORD_FORMAT);

    ShadowRecord record = {0};
    const json_t *findings = json_object_get(json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        TRY(read_finding(run, json_array_get(findings, i), &record));
    TRY(read_number(run, json, "differences", record.differences.count, &record.differences.count));
    TRY(read_number(run, json, "open_points", record.open_points.count, &record.open_points.count));
    TRY(read_number(run, json, "started_ms", 0, &record.started_ms));
    TRY(read_number(run, json, "puppet_ms", 0, &record.puppet_ms));
    TRY(read_number(run, json, "agent_ms", 0, &record.agent_ms));
    TRY(read_number(run, json, "held_ms", 0, &record.held_ms));
    TRY(read_text(run, json, "manifest", &record.manifest));
    TRY(read_text(run, json, "log", &record.log));
    TRY(read_text(run, json, "agent_version", &record.agent_version));
    TRY(read_text(run, json, "puppet_version", &record.puppet_version));
    TRY(read_text(run, json, "gap", &record.gap));
    *ret_record = record;
    return 0;
}
