#include "cli/outcome_json.h"
#include "types/preview.h"

static void add_place(Run *run, json_t *object, SourcePos pos)
{
    if (pos.source)
        json_object_set_new(object, "file", json_from_str(run, str_from(pos.source->path)));
    if (pos.line)
        json_object_set_new(object, "line", json_integer(pos.line));
    if (pos.column)
        json_object_set_new(object, "column", json_integer(pos.column));
}

json_t *json_from_error(Run *run, const Error *error)
{
    if (!error)
        return json_null();
    json_t *object = json_pack("{s:o}", "message", json_from_free_text(run, error_message(run, error)));
    add_place(run, object, error_pos(error));
    json_object_set_new(object, "details", json_from_free_text(run, error_render(run, error)));
    return object;
}

static json_t *json_from_change(Run *run, const Step *step, const Change *change)
{
    Str message = str_from(change_sentence(run, change, !step->noop));
    json_t *object = json_pack("{s:o, s:o}", "property", json_from_str(run, str_from(change->property)),
                               "message", json_from_free_text(run, message));
    if (change->path)
        json_object_set_new(object, "path", json_from_free_text(run, str_from(change->path)));
    if (change->diff.len && step->host->show_diffs)
        json_object_set_new(object, "diff", json_from_str(run, preview_shown_diff(run, step, change)));
    return object;
}

static json_t *json_from_step(Run *run, const StepOutcome *outcome)
{
    const Resource *resource = outcome->step.resource, *class = resource_class(resource);
    json_t *changes = json_array();
    if (outcome->status == STEP_CHANGED || outcome->status == STEP_WOULD_CHANGE)
        FOR_EACH (change, &outcome->step.changes)
            json_array_append_new(changes, json_from_change(run, &outcome->step, change));

    json_t *object = json_pack("{s:o, s:o, s:s, s:o, s:b, s:o, s:I}", "resource",
                               json_from_free_text(run, str_from(resource_label(run, resource))), "class",
                               class ? json_from_str(run, str_lower(run, class->title)) : json_null(),
                               "status", step_status_name(outcome->status), "changes", changes, "refreshed",
                               outcome->refreshed, "error", json_from_error(run, outcome->error),
                               "duration_ms", (json_int_t)outcome->duration_ms);
    add_place(run, object, resource->pos);
    return object;
}

json_t *json_from_outcome(Run *run, const Outcome *outcome, bool dry_run)
{
    json_t *counts = json_object(), *classes = json_array(), *steps = json_array();
    for (size_t status = 0; status < COUNT_OF(outcome->counts); status++)
        json_object_set_new(counts, step_status_name((StepStatus)status),
                            json_integer((json_int_t)outcome->counts[status]));
    FOR_EACH (class, &outcome->classes)
        json_array_append_new(classes, json_pack("{s:o, s:b}", "name", json_from_str(run, class->name),
                                                 "in_place", class->succeeded));
    FOR_EACH (step, &outcome->steps)
        json_array_append_new(steps, json_from_step(run, step));

    const char *state = outcome->error ? "failed" : dry_run ? "planned" : "applied";
    return json_pack("{s:s, s:o, s:b, s:b, s:o, s:o, s:o, s:o, s:I, s:s?}", "state", state, "run",
                     outcome->run ? json_integer(outcome->run) : json_null(), "dry_run", dry_run, "by_puppet",
                     outcome->by_puppet, "error", json_from_error(run, outcome->error), "counts", counts,
                     "classes", classes, "steps", steps, "duration_ms", (json_int_t)outcome->duration_ms,
                     "site", outcome->site);
}
