/* How a fleet's rollback works.
 *
 *   1. scope.c finds the requests and their files, and refuses what cannot be done whole.
 *   2. The earlier target and demands come back, owed, and then the earlier site.
 *   3. One run, of the kind "rollback", restores the files of all the requests' runs.
 *   4. The classes that were in place before are applied again, in ordinary runs. Those also refresh what
 *      subscribes to the restored files, so a service that the rollout removed is there again by then.
 * Classes that are not applied again get their refreshes in the run of step 3.
 *
 * What must stay true:
 *   - From step 2 something is owed, until only a class's own success in step 4 can end that.
 *   - The run lock is held throughout, so no other run sees the site and the files disagree.
 *   - Each step can be made twice. A point's stage says which are to be left out. */
#include "apply/undo/fleet_rollback.h"
#include "apply/assessment.h"
#include "apply/record.h"
#include "apply/reference.h"
#include "apply/undo/refresh.h"
#include "apply/undo/rollback.h"
#include "apply/undo/scope.h"
#include "base/log.h"
#include "base/secrets.h"
#include "site/store.h"
#include "state/requests/lifecycle.h"
#include "state/requests/owed_classes.h"
#include "state/requests/queue.h"
#include "sys/interrupt.h"
#include "sys/litter.h"

/* The answer names so many steps or files of one kind, and counts the rest. */
#define REMARKED_MAX 10

typedef struct Undoing {
    FleetRollback *rollback;
    const Config *config;
    State *state;
    UndoScope scope;
    Aftermath aftermath; /* Without the steps that have been dealt with. */
    bool has_files_back;
} Undoing;

static int turn_back(Run *run, const Undoing *undoing)
{
    const UndoScope *scope = &undoing->scope;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, undoing->state, STATE_DURABLE, &transaction));
    TRY(reinstatement_begin(run, undoing->state, &scope->terms));
    TRY(state_commit(run, &transaction));
    return scope->moves_site ? site_store_switch(run, undoing->config, scope->earlier_site) : 0;
}

/* With no earlier site there is no earlier data, and today's would only bring back what was undone. */
static int list_due(Run *run, const Undoing *undoing, Demands *ret_demands)
{
    *ret_demands = (Demands){0};
    return undoing->scope.has_site
               ? reinstatement_list_due(run, undoing->state, &undoing->scope.terms, ret_demands)
               : 0;
}

/* Refreshing. */

/* 1; or 0 if the earlier site cannot compile the classes, as when the rollout brought them. */
static int refresh_classes(Run *run, Undoing *undoing, const Recipe *recipe, StrList classes)
{
    Job job = {.config = undoing->config,
               .request = recipe->request,
               .starlingx = recipe->starlingx,
               .is_quiet = true};
    job.request.classes = classes;
    job.request.config_uuid = undoing->scope.terms.points.items[0].earlier_target;
    /* `run` knows the journals' secrets, and would mask the steps' paths in another way. */
    AUTO_RUN Run inner = {.log = run->log};
    Outcome outcome = refresh_anew(&inner, &job, &undoing->aftermath);
    aftermath_strike_off(run, &inner, &undoing->aftermath, &outcome);
    secrets_inherit(run, &inner);
    if (!outcome.error)
        return 1;
    if (!outcome.steps.count && undoing->scope.has_site) {
        log_info(run, "Nothing of %s is refreshed: %s", str_c(run, str_join(run, &classes, STR(", "))),
                 error_line(run, outcome.error).ptr);
        return 0;
    }
    return error_set(run, NO_POS,
                     "the files are restored, but what subscribes to them could not be refreshed: %s",
                     error_line(run, outcome.error).ptr);
}

/* `handled` has the names of the classes that need no refresh here, and gets those that have had it. */
static int refresh_recipe(Run *run, Undoing *undoing, const Recipe *recipe, Map *handled)
{
    StrList names = owed_names(run, undoing->config, &recipe->request.classes, NULL), classes = {0};
    FOR_EACH (name, &names) {
        if (!map_has(handled, *name))
            vec_push(run, &classes, *name);
        map_set(run, handled, *name, NULL);
    }
    if (classes.count == 0)
        return 0;
    int compiled =
        refresh_classes(run, undoing, recipe, recipe->request.classes.count ? classes : (StrList){0});
    if (compiled != 0 || classes.count == 1)
        return compiled;
    FOR_EACH (class, &classes)
        TRY(refresh_classes(run, undoing, recipe, (StrList){.items = class, .count = 1}));
    return 0;
}

/* A refresh may never succeed, as of a service whose file is gone. A waiver then lets the next try end. */
static int list_let_off(Run *run, const Undoing *undoing, Map *ret_names)
{
    Demands demands = {0};
    *ret_names = (Map){0};
    if (undoing->scope.terms.points.items[0].stage == RESTORE_FILES_BACK)
        TRY(demands_list_lowest(run, undoing->state, &demands));
    FOR_EACH (demand, &demands)
        if (demand->state == DEMAND_WAIVED)
            map_set(run, ret_names, demand->name, NULL);
    return 0;
}

static int refresh_the_rest(Run *run, Undoing *undoing)
{
    const UndoScope *scope = &undoing->scope;
    Demands due;
    Map handled;
    TRY(list_let_off(run, undoing, &handled));
    bool must_refresh_all = !scope->has_site && handled.count == 0;
    TRY(list_due(run, undoing, &due));
    FOR_EACH (demand, &due)
        map_set(run, &handled, demand->name, NULL);
    for (size_t i = scope->recipes.count; i-- > 0;)
        if (scope->has_site || scope->recipes.items[i].has_subscribers)
            TRY(refresh_recipe(run, undoing, &scope->recipes.items[i], &handled));
    if (must_refresh_all && undoing->aftermath.due.count)
        return error_set(
            run, NO_POS,
            "the files are restored, but %.*s could not be refreshed: it is no longer a step of its class",
            STR_ARG(undoing->aftermath.due.items[0]));
    return 0;
}

/* Restoring. */

static int note_files_back(Run *run, const Undoing *undoing)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, undoing->state, STATE_DURABLE, &transaction));
    FOR_EACH (name, &undoing->scope.unclaimed)
        TRY(ledger_forget(run, undoing->state, *name));
    FOR_EACH (point, &undoing->scope.terms.points)
        TRY(restore_points_set_stage(run, undoing->state, point->request, RESTORE_FILES_BACK));
    return state_commit(run, &transaction);
}

static int restore_and_refresh(Run *run, Undoing *undoing, int64_t number, RunEnd *end)
{
    RestorePlan *plan = &undoing->scope.plan;
    Tracker *tracker;
    FOR_EACH (point, &undoing->scope.terms.points)
        log_notice(run, "Rolling back config %s", point->config_uuid);
    if (undoing->scope.moves_site)
        log_notice(run, "The current site is now %s", undoing->scope.earlier_site ?: "none");
    TRY(tracker_open(run, undoing->state, number, undoing->scope.description, &tracker));
    TRY(rollback_restore(run, undoing->config, tracker, plan));
    TRY(tracker_finish(run, tracker));
    TRY(assessment_of_rollback(run, undoing->state, tracker_disturbances(tracker), end));
    TRY(restore_check_complete(run, plan));
    TRY(note_files_back(run, undoing));
    undoing->has_files_back = true;
    return refresh_the_rest(run, undoing);
}

static int restore_in_a_run(Run *run, Undoing *undoing)
{
    const RestorePoints *points = &undoing->scope.terms.points;
    AUTO_RECORD Record record = RECORD_NONE;
    record.state = undoing->state;
    TRY(record_begin_rollback(run, &undoing->rollback->errand->request, points->items[0].run, &record));
    undoing->rollback->last_run = record.number;
    RunEnd end = {0};
    const Error *error = restore_and_refresh(run, undoing, record.number, &end) < 0 ? error_take(run) : NULL;
    TRY(rollback_finish(run, &record, &undoing->scope.plan, error, &end));

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, undoing->state, STATE_DURABLE, &transaction));
    TRY(reinstatement_drop_unasked(run, undoing->state, points));
    return state_commit(run, &transaction);
}

/* Applying again. */

static bool came_together(Run *run, const Demand *one, const Demand *other)
{
    return one->request == other->request && one->after_request == other->after_request &&
           owed_was_asked_with(run, one, &other->asked) && origin_is_same(run, one->origin, other->origin);
}

/* With the others of its request that are due, in that request's order. They are added to `tried`. */
static int apply_again(Run *run, Undoing *undoing, const Demands *due, const Demand *first, Map *tried)
{
    const Request *requested = reference_request(run, first, NULL);
    map_set(run, tried, first->name, NULL);
    if (!requested)
        return 0;
    Map together = {0};
    FOR_EACH (demand, due)
        if (came_together(run, first, demand))
            map_set(run, &together, demand->name, NULL);
    Job job = *undoing->rollback->errand;
    job.aftermath = &undoing->aftermath;
    job.request = (Request){.purpose = PURPOSE_UNDO,
                            .manifest = requested->manifest,
                            .site = requested->site,
                            .config_uuid = undoing->scope.terms.points.items[0].earlier_target,
                            .signer = job.request.signer};
    FOR_EACH (name, &requested->classes) {
        if (map_has(&together, *name)) {
            vec_push(run, &job.request.classes, *name);
            map_set(run, tried, *name, NULL);
        }
    }

    AUTO_RUN Run inner = {.log = run->log};
    Outcome outcome = undoing->rollback->prepare(&inner, &job) < 0 ? (Outcome){.error = error_take(&inner)}
                                                                   : job_run(&inner, &job);
    aftermath_strike_off(run, &inner, &undoing->aftermath, &outcome);
    secrets_inherit(run, &inner);
    undoing->rollback->last_run = outcome.run ?: undoing->rollback->last_run;
    if (!outcome.error)
        return 0;
    /* The record's reason has the command's last line too. */
    RunRecord record = {0};
    if (outcome.run)
        TRY(history_get(run, undoing->state, outcome.run, &record));
    return error_set(run, NO_POS, "%s", record.reason ?: error_line(run, outcome.error).ptr);
}

/* One class that fails does not leave the others on the rollout's files. */
static int apply_all_again(Run *run, Undoing *undoing)
{
    Demands due;
    Map tried = {0};
    const Error *failure = NULL;
    int64_t failed_run = 0;
    TRY(list_due(run, undoing, &due));
    FOR_EACH (demand, &due) {
        if (interrupt_received() || map_has(&tried, demand->name) ||
            apply_again(run, undoing, &due, demand, &tried) == 0)
            continue;
        const Error *error = error_take(run);
        failed_run = failed_run ?: undoing->rollback->last_run;
        failure = failure ?: error;
    }
    undoing->rollback->last_run = failed_run ?: undoing->rollback->last_run;
    if ((run->error = failure))
        return -1;

    /* A run that succeeds may still not settle a class. */
    TRY(list_due(run, undoing, &due));
    if (due.count)
        return error_set(run, NO_POS, "%.*s is still out of date: %s", STR_ARG(due.items[0].name),
                         interrupt_received() ? "the rollback was interrupted"
                                              : "it could not be applied as it was requested");
    return 0;
}

/* A refresh that fails does not keep the earlier classes from being applied. The first failure is the one
 * that is told. */
static int restore_and_apply(Run *run, Undoing *undoing)
{
    const Error *failure = restore_in_a_run(run, undoing) < 0 ? error_take(run) : NULL;
    int64_t restoring_run = undoing->rollback->last_run;
    if (undoing->has_files_back && apply_all_again(run, undoing) < 0 && !failure)
        return error_wrap(run, NO_POS,
                          "the site and the files are back, but the earlier classes are not in place");
    if (!failure)
        return 0;
    undoing->rollback->last_run = restoring_run;
    run->error = failure;
    return -1;
}

/* The answer. */

static void remark_on(Run *run, StrList *remarks, const char *what, StrList names)
{
    size_t rest = names.count - MIN_OF(names.count, REMARKED_MAX);
    names.count -= rest;
    if (names.count)
        vec_push(run, remarks,
                 str_format(run, "%s: %s%s", what, str_c(run, str_join(run, &names, STR(", "))),
                            rest ? text_format(run, " and %zu more", rest) : ""));
}

static int gather_remarks(Run *run, const Undoing *undoing, Str *ret_text)
{
    const UndoScope *scope = &undoing->scope;
    StrList remarks = scope->remarks, left = {0}, steps = {0}, owed = {0}, unrequested;
    Demands demands;
    TRY(demands_list_lowest(run, undoing->state, &demands));
    TRY(reinstatement_list_unrequested(run, undoing->state, &scope->terms, &unrequested));
    FOR_EACH (demand, &demands)
        if (demand->state == DEMAND_OWED)
            vec_push(run, &owed, demand->name);
    FOR_EACH (file, &scope->plan.files)
        if (!file->chosen)
            vec_push(run, &left, str_from(file->path));
    /* One that was only refreshed has now been refreshed again, or is told of as not refreshed. */
    FOR_EACH (step, &scope->plan.not_undone)
        if (!(step->flags & RECORD_WAS_RIGHT && step->flags & RECORD_NOTIFIED) &&
            !str_list_has(&scope->written_by, str_from(step->author.step)))
            vec_push(run, &steps, str_from(step->author.step));
    remark_on(run, &remarks, "out of date until applied again", owed);
    remark_on(run, &remarks, "left as a later run on that site made them", unrequested);
    remark_on(run, &remarks, "not restored", left);
    remark_on(run, &remarks, "not refreshed, since the step is gone or its class waived",
              undoing->aftermath.due);
    remark_on(run, &remarks, "cannot be undone", steps);
    *ret_text = str_join(run, &remarks, STR("; "));
    return 0;
}

static int conclude(Run *run, const Undoing *undoing)
{
    const FleetRollback *rollback = undoing->rollback;
    Str remarks;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, undoing->state, STATE_DURABLE, &transaction));
    TRY(gather_remarks(run, undoing, &remarks));
    TRY(reinstatement_end(run, undoing->state, &undoing->scope.terms.points));
    TRY(queue_conclude(run, undoing->state, rollback->errand->request.number, rollback->last_run, remarks));
    return state_commit(run, &transaction);
}

int fleet_rollback_run(Run *run, State *state, FleetRollback *rollback)
{
    Undoing undoing = {.rollback = rollback, .config = rollback->errand->config, .state = state};
    const UndoScope *scope = &undoing.scope;
    /* A killed run's temporary files would keep its directories from being removed. */
    TRY(litter_remove(run, undoing.config->paths.state));
    TRY(lifecycle_recover(run, state, true, NULL));
    if (undo_scope_find(run, state, &rollback->subjects, rollback->force, &undoing.scope) < 0) {
        rollback->is_refused = true;
        return -1;
    }
    if (scope->terms.points.count == 0)
        return 0;

    undoing.aftermath = (Aftermath){
        .restored = scope->written_by, .due = scope->plan.notified, .mended = scope->plan.restarted};
    interrupt_catch();
    TRY(turn_back(run, &undoing));
    TRY(restore_and_apply(run, &undoing));
    return conclude(run, &undoing);
}
