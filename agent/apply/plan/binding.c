/* How a plan binds.
 *
 * A dry run cannot know what its earlier steps would do to its later ones, so a real run never plans quite as
 * the dry one did. Whether the world has moved is therefore asked of a second dry run, which must find
 * exactly what the first found. The real run is then held to less: the same inputs and catalog, and at each
 * step's turn no change that was not shown. */
#include "apply/plan/binding.h"
#include "apply/plan/moves.h"
#include "apply/plan/survey.h"
#include "apply/turn.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/span.h"
#include "types/params.h"

/* The dry run. */

static int note_agenda(Run *run, const Agenda *agenda, void *plan)
{
    survey_catalog(run, plan, agenda->host);
    return 0;
}

static int note_turn(UNUSED Run *run, const Turn *turn, UNUSED void *plan)
{
    turn->step.host->is_behind_plan |= turn->step.changes.count > 0;
    return 0;
}

void plan_attend(Run *run, Job *job, Plan *plan)
{
    Overseer *overseer = NEW(run, Overseer);
    *overseer = (Overseer){.sees_agenda = note_agenda, .sees_turn = note_turn, .context = plan};
    job->overseer = overseer;
    /* So that the site is known even if it does not compile. The run meets an error here again. */
    if (request_open_site(run, job->config, &job->request) < 0)
        error_take(run);
}

void plan_complete(Run *run, const Job *job, const Outcome *outcome)
{
    Plan *plan = job->overseer->context;
    survey_request(run, plan, &job->request);
    survey_inputs(run, plan, job->request.site.tree);
    survey_outcome(run, plan, outcome);
}

/* The real run. */

typedef struct Binding {
    Overseer overseer;
    const Plan *saved;
    Plan *now;
    bool has_new_packages; /* A step has been let change one. */
} Binding;

static int check_agenda(Run *run, const Agenda *agenda, void *context)
{
    const Binding *binding = context;
    survey_inputs(run, binding->now, agenda->host->site->options.tree);
    survey_catalog(run, binding->now, agenda->host);
    StrList moves = moves_find(run, binding->saved, binding->now, EXTENT_CATALOG);
    return moves.count ? moves_refuse(run, &moves) : 0;
}

/* Only the type knows whether a refresh has anything to do, and it tells that under `noop`. */
static int refreshes_unshown(Run *run, const Binding *binding, const Turn *turn, Str subject)
{
    const ResourceType *type = resource_type(turn->step.resource);
    if (!type->refresh || turn->hold.kind != HOLD_NONE || !(turn->received.real || turn->refresh_is_owed) ||
        moves_were_shown(run, binding->saved, subject, ASPECT_REFRESH))
        return 0;
    Step trial = turn->step;
    trial.noop = true;
    int refreshes = type->refresh(run, &trial);
    return refreshes > 0 ? !trial.refresh_was_idle : refreshes;
}

static bool is_of_type(const Step *step, const char *name)
{
    return str_is(str_from(step->resource->schema->name), name);
}

/* A package brings files and starts services, which no dry run can see. To make those as declared is part of
 * installing it, as with the removal of its sample site. This gives such changes of the step, as aspects. */
static Map changes_after_packages(Run *run, const Binding *binding, const Step *step, Str subject)
{
    Map aspects = {0};
    if (!binding->has_new_packages)
        return aspects;
    bool is_service = is_of_type(step, "service");
    if (is_service && plan_get(binding->saved, PLAN_RESULTS, subject, ASPECT_REFRESH))
        map_set(run, &aspects, ASPECT_REFRESH, NULL);
    FOR_EACH (change, &step->changes) {
        const char *path = survey_path(step, change);
        if (is_service || (path && !survey_found_file(binding->saved, path)))
            map_set(run, &aspects, survey_aspect(run, change->property, change->path), NULL);
    }
    return aspects;
}

static int check_turn(Run *run, const Turn *turn, void *context)
{
    Binding *binding = context;
    const Step *step = &turn->step;
    if (step->noop)
        return step->host->writer ? 0 : note_turn(run, turn, NULL);
    Str subject = str_from(resource_label(run, step->resource));
    survey_step(run, binding->now, step);
    int refreshes = refreshes_unshown(run, binding, turn, subject);
    TRY(refreshes);
    if (refreshes)
        plan_set(binding->now, PLAN_CHANGES, subject, ASPECT_REFRESH, STR(""));
    if (!step->changes.count && !turn_is_notified(turn))
        return 0;

    Map excused = changes_after_packages(run, binding, step, subject);
    StrList moves = moves_beyond(run, binding->saved, binding->now, subject, &excused);
    if (!moves.count) {
        binding->has_new_packages |= step->changes.count && is_of_type(step, "package");
        return 0;
    }
    error_set(run, NO_POS, "not applied, since the plan did not show this: %s",
              str_join(run, &moves, STR("; ")).ptr);
    return error_note(run, NO_POS,
                      "A dry run cannot see what earlier steps bring about. A new plan shows it.");
}

/* Between the two. */

/* Such a step has something to do in every run. */
static bool never_settles(const Step *step)
{
    const Resource *resource = step->resource;
    if (is_of_type(step, "exec") && !param_is_set(resource, "creates") && !param_is_set(resource, "unless") &&
        !param_is_set(resource, "onlyif"))
        return true;
    return step->changes.items[0].kind == CHANGE_UNKNOWN || is_of_type(step, "notify") ||
           param_boolean(resource, "noop", false);
}

/* `extent` says what is asked of a dry run that succeeds. Of a plan that was applied, that is only
 * EXTENT_INPUTS, and that nothing is left to do. */
static StrList find_moves(Run *run, const Job *job, const Plan *saved, Extent extent)
{
    SPAN(.kind = SPAN_WORK, .name = STR("checking the plan"));
    AUTO_RUN Run trial = {0};
    trial.log = NEW(&trial, Log);
    Plan *now = plan_new(run);
    Job dry = {.config = job->config, .request = job->request, .conf = job->conf, .show_diffs = true};
    dry.request.dry_run = true;
    plan_attend(&trial, &dry, now);
    Outcome outcome = job_run(&trial, &dry);
    plan_complete(&trial, &dry, extent == EXTENT_WHOLE ? &outcome : &(Outcome){0});
    secrets_inherit(run, &trial);

    StrList moves = moves_find(run, saved, now, outcome.error ? EXTENT_INPUTS : extent);
    if (outcome.error)
        vec_push(run, &moves,
                 str_format(run, "a dry run now fails: %s", error_line(&trial, outcome.error).ptr));
    FOR_EACH (each, &outcome.steps)
        if (extent == EXTENT_INPUTS && each->step.changes.count && !never_settles(&each->step))
            vec_push(run, &moves,
                     str_format(run, "%s is not as it was left", resource_label(run, each->step.resource)));
    return moves;
}

int plan_check_applied(Run *run, const Job *job, const Plan *plan)
{
    StrList moves = find_moves(run, job, plan, EXTENT_INPUTS);
    return moves.count ? moves_refuse(run, &moves) : 0;
}

int plan_bind(Run *run, Job *job, const Plan *plan)
{
    log_progress(run, STR("Checking the plan"));
    StrList moves = find_moves(run, job, plan, EXTENT_WHOLE);
    if (moves.count)
        return moves_refuse(run, &moves);

    Binding *binding = NEW(run, Binding);
    *binding =
        (Binding){.overseer = {.sees_agenda = check_agenda, .sees_turn = check_turn, .context = binding},
                  .saved = plan,
                  .now = plan_new(run)};
    job->overseer = &binding->overseer;
    return 0;
}
