/* Puppet judges each step on the host as earlier steps have left it, and the agent's plan is of the host
 * before any of them. So where the two disagree on a step, that is a difference only if nothing that Puppet
 * changed before it can be the cause. Relationships are no guide to that: many steps rely on the order of
 * declaration alone.
 *
 * Such a step may have a review: a plan of it on the host as Puppet has left it, in which it gets the
 * refreshes that Puppet's changes call for. Puppet saw a host between the two. So if what it did is what
 * either plan says, the point is settled. If it is neither, that seldom proves anything: a later step may
 * have undone the cause. */
#include "starlingx/shadow/plans.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/path.h"
#include "starlingx/shadow/catalogs.h"

#define DURATION_MS_MAX INT32_MAX

typedef struct Comparison {
    Run *run;
    const Plans *plans;
    ShadowRecord *record;
    Map planned, reviewed; /* From a label to the agent's step. */
    Map doubted;
    StrList changed; /* What Puppet has changed so far, or may have. */
} Comparison;

static bool flag(const json_t *step, const char *name)
{
    return json_is_true(json_object_get(step, name));
}

static Str label_of(const json_t *step)
{
    return json_str(json_object_get(step, "resource"));
}

Map shadow_index_steps(Run *run, const json_t *steps)
{
    Map by_label = {0};
    for (size_t i = 0; i < json_array_size(steps); i++)
        map_set(run, &by_label, label_of(json_array_get(steps, i)), json_array_get(steps, i));
    return by_label;
}

bool shadow_step_acts(const json_t *step)
{
    return json_array_size(json_object_get(step, "properties")) || flag(step, "refreshed");
}

static bool paths_overlap(const json_t *a, const json_t *b)
{
    for (size_t i = 0; i < json_array_size(a); i++) {
        for (size_t k = 0; k < json_array_size(b); k++) {
            Str one = json_str(json_array_get(a, i)), other = json_str(json_array_get(b, k));
            if (path_is_within(one, other) || path_is_within(other, one))
                return true;
        }
    }
    return false;
}

/* The latest change that could have altered what this step finds; or empty. `ours` may be NULL. */
static Str possible_cause(const Comparison *comparison, const json_t *ours)
{
    for (size_t i = comparison->changed.count; i-- > 0 && !flag(ours, "untouched");) {
        Str label = comparison->changed.items[i];
        const json_t *written = json_object_get(map_get(&comparison->planned, label), "paths");
        if (!written || !flag(ours, "reads_only_paths") ||
            paths_overlap(written, json_object_get(ours, "paths")))
            return label;
    }
    return STR("");
}

/* Puppet reports a change of `ensure` alone, whatever goes with it, such as a service's `enable`. */
static Str properties_text(Run *run, const json_t *step)
{
    const json_t *properties = json_object_get(step, "properties");
    for (size_t i = 0; i < json_array_size(properties); i++)
        if (str_is(json_str(json_array_get(properties, i)), "ensure"))
            return STR("ensure");
    return shadow_set_text(run, properties);
}

/* "changed content, mode and refreshed it", or the same with "change" and "refresh". */
static const char *action_text(Run *run, const json_t *step, const char *change, const char *refresh)
{
    Str properties = properties_text(run, step);
    if (!flag(step, "refreshed"))
        return text_format(run, "%s %s", change, properties.len ? str_c(run, properties) : "nothing");
    if (!properties.len)
        return text_format(run, "%s it", refresh);
    return text_format(run, "%s %.*s and %s it", change, STR_ARG(properties), refresh);
}

static void add(const Comparison *comparison, Doubt doubt, Str label, Str detail)
{
    shadow_record_add(comparison->run, comparison->record,
                      (Finding){.doubt = doubt, .part = STR("plan"), .subject = label, .detail = detail});
}

enum { SAME_PROPERTIES = 1, SAME_REFRESH = 2, SAME_IN_ALL = SAME_PROPERTIES | SAME_REFRESH };

static unsigned likeness(Run *run, const json_t *theirs, const json_t *ours)
{
    if (json_object_get(ours, "error") || flag(ours, "skipped"))
        return 0;
    /* Whether such a refresh has anything to do is not known until the change is made. */
    bool is_part_of_change = flag(ours, "refreshes_itself") && properties_text(run, theirs).len;
    return (str_equal(properties_text(run, theirs), properties_text(run, ours)) ? SAME_PROPERTIES : 0) |
           (is_part_of_change || flag(theirs, "refreshed") == flag(ours, "refreshed") ? SAME_REFRESH : 0);
}

/* Whether the agent finds fault, before the run and after it, with what Puppet left alone. A run may well
 * make something and remove it again, or stop and start it. It does not put a setting right and then back. */
static bool is_lasting(Run *run, const json_t *theirs, const json_t *ours, const json_t *review)
{
    Str properties = properties_text(run, ours);
    return properties.len && !str_is(properties, "ensure") && !str_is(properties, "returns") &&
           !properties_text(run, theirs).len && str_equal(properties, properties_text(run, review));
}

/* Either step may be NULL, which is one that does nothing. */
static void compare_step(Comparison *comparison, Str label, const json_t *theirs, const json_t *ours)
{
    Run *run = comparison->run;
    const json_t *error = json_object_get(ours, "error"), *review = map_get(&comparison->reviewed, label);
    unsigned same = likeness(run, theirs, ours);
    if (same == SAME_IN_ALL)
        return;
    if (map_has(&comparison->plans->varying, label) && !error) {
        /* The catalog has an open point for it, unless Puppet chanced on the agent's value. The title may be
         * a random secret. */
        if (comparison->record->open_points.count == 0)
            add(comparison, DOUBT_VARIES, STR(""),
                STR("a step that is new at each compile has another plan"));
        return;
    }
    Str cause = is_lasting(run, theirs, ours, review) ? STR("") : possible_cause(comparison, ours);
    if (cause.len && review && (same | likeness(run, theirs, review)) == SAME_IN_ALL)
        return;

    Buf detail = {.run = run};
    if (cause.len) {
        map_set(run, &comparison->doubted, label, NULL);
        buf_printf(&detail, "after %s, ", str_c(run, log_mask(run, cause)));
    }
    buf_printf(&detail, "Puppet %s, and the agent would ", action_text(run, theirs, "changed", "refreshed"));
    if (error)
        buf_printf(&detail, "fail: %s", str_c(run, log_mask(run, json_str(error))));
    else
        buf_add_text(&detail, action_text(run, ours, "change", "refresh"));
    add(comparison, cause.len ? DOUBT_EARLIER_CHANGE : DOUBT_NONE, label, buf_str(&detail));
}

Map shadow_compare_plans(Run *run, const Plans *plans, ShadowRecord *record)
{
    Comparison comparison = {.run = run,
                             .plans = plans,
                             .record = record,
                             .planned = shadow_index_steps(run, plans->agent),
                             .reviewed = shadow_index_steps(run, plans->review)};
    Map taken = {0};
    const json_t *theirs;
    size_t index, skipped = 0;
    json_array_foreach (plans->puppet, index, theirs) {
        Str label = label_of(theirs);
        const json_t *ours = map_get(&comparison.planned, label);
        map_set(run, &taken, label, NULL);
        if (flag(theirs, "failed"))
            add(&comparison, DOUBT_FAILURE, label, STR("it failed under Puppet"));
        else if (flag(theirs, "skipped") || flag(ours, "skipped"))
            skipped++;
        else if (ours || plans->is_whole)
            compare_step(&comparison, label, theirs, ours);
        if ((shadow_step_acts(theirs) || flag(theirs, "failed")) && !str_starts_with(label, STR("Notify[")) &&
            !str_starts_with(label, STR("Anchor[")))
            vec_push(run, &comparison.changed, label);
    }
    FOR_EACH (step, &comparison.planned)
        if (!map_has(&taken, step->key))
            compare_step(&comparison, step->key, NULL, step->value);
    if (skipped)
        add(&comparison, DOUBT_FAILURE, STR(""), STR("steps were skipped"));
    /* The script goes by the log, so an error there fails a run even if no step has. */
    if (plans->puppet_erred)
        add(&comparison, DOUBT_FAILURE, STR(""), STR("Puppet logged an error"));
    else if (plans->agent_erred)
        add(&comparison, comparison.changed.count ? DOUBT_EARLIER_CHANGE : DOUBT_NONE, STR(""),
            STR("the agent logged an error, and Puppet none"));
    return comparison.doubted;
}

int64_t shadow_milliseconds(const json_t *object, const char *key)
{
    int64_t number = json_integer_value(json_object_get(object, key));
    return MAX_OF(0, MIN_OF(number, DURATION_MS_MAX));
}

int64_t shadow_working_ms(const json_t *puppet_steps)
{
    const json_t *step;
    size_t index;
    int64_t sum = 0;
    json_array_foreach (puppet_steps, index, step)
        if (shadow_step_acts(step) || flag(step, "failed"))
            sum = MIN_OF(sum + shadow_milliseconds(step, "duration_ms"), DURATION_MS_MAX);
    return sum;
}
