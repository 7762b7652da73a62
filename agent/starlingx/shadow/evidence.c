#include "starlingx/shadow/evidence.h"
#include "base/log.h"
#include "base/secrets.h"
#include "starlingx/shadow/catalogs.h"
#include "starlingx/shadow/plans.h"

json_t *evidence_read_plan(Run *run, Str lines)
{
    json_t *planned = json_object(), *steps = json_array(), *secret;
    for (Str line; str_next_line(&lines, &line);) {
        json_auto_t *message = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, NULL);
        if (!message)
            break;
        size_t index;
        json_array_foreach (json_object_get(message, "secrets"), index, secret)
            secrets_add(run, json_str(secret));
        json_array_extend(steps, json_object_get(message, "steps"));
        json_object_update(planned, message);
    }
    json_object_set_new(planned, "steps", steps);
    return planned;
}

static void add_difference(Run *run, ShadowRecord *record, const char *part, Str detail)
{
    shadow_record_add(run, record, (Finding){.part = str_from(part), .detail = detail});
}

static bool logged_errors(const json_t *side)
{
    return json_integer_value(json_object_get(side, "errors")) > 0;
}

static bool has_resources(const json_t *catalog)
{
    return json_array_size(json_object_get(catalog, "resources")) > 0;
}

static Str unfinished(Run *run, const Evidence *evidence, const char *what)
{
    Str trouble = json_str(json_object_get(evidence->agent, "trouble"));
    return trouble.len ? trouble : str_format(run, "the agent %s while it %s", evidence->agent_end, what);
}

static Str refused(Run *run, const json_t *refusal)
{
    return str_format(run, "the agent would have failed before any step: %s",
                      str_c(run, log_mask(run, json_str(refusal))));
}

/* Gives the gap, if there is one. */
static Str judge_plans(Run *run, const Evidence *evidence, Map varying, ShadowRecord *record, Map *doubted)
{
    const json_t *refusal = json_object_get(evidence->agent, "refusal");
    Plans plans = {.puppet = json_object_get(evidence->applied, "steps"),
                   .agent = json_object_get(evidence->agent, "steps"),
                   .review = json_object_get(evidence->review, "steps"),
                   .is_whole = json_object_get(evidence->agent, "duration_ms") != NULL,
                   .puppet_erred = logged_errors(evidence->applied),
                   .agent_erred = logged_errors(evidence->agent),
                   .varying = varying};
    if (json_array_size(plans.puppet) == 0)
        return STR("Puppet did not apply its catalog to the end");
    if (refusal) {
        add_difference(run, record, "plan", refused(run, refusal));
        return STR("");
    }
    *doubted = shadow_compare_plans(run, &plans, record);
    if (!plans.is_whole)
        return unfinished(run, evidence, "planned");
    record->agent_ms = shadow_milliseconds(evidence->agent, "duration_ms") + shadow_working_ms(plans.puppet);
    return STR("");
}

static Str judge(Run *run, const Evidence *evidence, ShadowRecord *record, Map *doubted)
{
    const json_t *theirs = json_object_get(evidence->compiled, "catalog"),
                 *ours = json_object_get(evidence->agent, "catalog"),
                 *refusal = json_object_get(evidence->agent, "refusal");
    if (!theirs)
        return STR("Puppet ended without a catalog that could be read");
    if (!has_resources(ours) && !refusal)
        return unfinished(run, evidence, "compiled");
    if (!has_resources(theirs) && refusal)
        return STR("neither Puppet nor the agent could compile it");
    if (!has_resources(theirs) || !has_resources(ours)) {
        add_difference(run, record, "catalog",
                       refusal ? refused(run, refusal) : STR("the agent compiles it, and Puppet does not"));
        return STR("");
    }
    Map varying = shadow_compare_catalogs(run, theirs, evidence->agent, record);
    return judge_plans(run, evidence, varying, record, doubted);
}

Map evidence_judge(Run *run, const Evidence *evidence, ShadowRecord *record)
{
    Map doubted = {0};
    record->differences = record->open_points = (FindingList){0};
    record->puppet_version = json_str(json_object_get(evidence->compiled, "version"));
    record->puppet_ms = shadow_milliseconds(evidence->applied, "duration_ms");
    record->held_ms = shadow_milliseconds(evidence->applied, "held_ms");
    record->gap = judge(run, evidence, record, &doubted);
    return doubted;
}
