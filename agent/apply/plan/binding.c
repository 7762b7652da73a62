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

/* The dry run. */

static int note_agenda(Run *run, const Agenda *agenda, void *plan)
{
    survey_catalog(run, plan, agenda->host);
    return 0;
}

void plan_attend(Run *run, Job *job, Plan *plan)
{
    Overseer *overseer = NEW(run, Overseer);
    *overseer = (Overseer){.sees_agenda = note_agenda, .context = plan};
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
    if (!type->refresh || !(turn->received.real || turn->refresh_is_owed) ||
        moves_were_shown(run, binding->saved, subject, ASPECT_REFRESH))
        return 0;
    Step trial = turn->step;
    trial.noop = true;
    int refreshes = type->refresh(run, &trial);
    return refreshes > 0 ? !trial.refresh_was_idle : refreshes;
}

static int check_turn(Run *run, const Turn *turn, void *context)
{
    const Binding *binding = context;
    const Step *step = &turn->step;
    if (step->noop)
        return 0;
    Str subject = str_from(resource_label(run, step->resource));
    survey_step(run, binding->now, step);
    int refreshes = refreshes_unshown(run, binding, turn, subject);
    TRY(refreshes);
    if (refreshes)
        plan_set(binding->now, PLAN_CHANGES, subject, ASPECT_REFRESH, STR(""));
    if (!step->changes.count && !turn_is_notified(turn))
        return 0;

    StrList moves = moves_beyond(run, binding->saved, binding->now, subject);
    if (!moves.count)
        return 0;
    error_set(run, NO_POS, "not applied, since the plan did not show this: %s",
              str_join(run, &moves, STR("; ")).ptr);
    return error_note(run, NO_POS,
                      "A dry run cannot see what earlier steps bring about. A new plan shows it.");
}

/* Between the two. */

static StrList find_moves(Run *run, const Job *job, const Plan *saved)
{
    AUTO_RUN Run trial = {0};
    trial.log = NEW(&trial, Log);
    Plan *now = plan_new(run);
    Job dry = {.config = job->config, .request = job->request, .conf = job->conf, .show_diffs = true};
    dry.request.dry_run = true;
    plan_attend(&trial, &dry, now);
    Outcome outcome = job_run(&trial, &dry);
    plan_complete(&trial, &dry, &outcome);
    secrets_inherit(run, &trial);

    StrList moves = moves_find(run, saved, now, outcome.error ? EXTENT_INPUTS : EXTENT_WHOLE);
    if (outcome.error)
        vec_push(run, &moves,
                 str_format(run, "a dry run now fails: %s", error_line(&trial, outcome.error).ptr));
    return moves;
}

int plan_bind(Run *run, Job *job, const Plan *plan)
{
    log_progress(run, STR("Checking the plan"));
    StrList moves = find_moves(run, job, plan);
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
