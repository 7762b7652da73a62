#include "apply/undo/rollback.h"

#include "apply/assessment.h"
#include "apply/job.h"
#include "apply/record.h"
#include "apply/undo/refresh.h"
#include "sys/interrupt.h"

#include "base/log.h"
#include "base/secrets.h"
#include "request/names.h"

#include "state/lock.h"
#include "state/requests/lifecycle.h"
#include "state/requests/owed_classes.h"
#include "sys/litter.h"

static int owe_again(Run *run, State *state, const Recipe *recipe, const Rollback *rollback)
{
    const char *reason =
        text_format(run, "undone by the rollback of run %lld", (long long)rollback->undone_run);
    Request undone = {.manifest = recipe->request.manifest, .code = recipe->request.code};
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    /* With no classes, the manifest is owed as a whole. A request that named nothing asked for just that. */
    if (str_list_has(&rollback->classes, STR(NAME_OF_MAIN_CLASS)) ||
        (recipe->request.classes.count == 0 && !undone.manifest && !undone.code))
        TRY(owed_renew(run, state, &undone, recipe->origin, reason));
    FOR_EACH (class, &rollback->classes)
        if (!str_is(*class, NAME_OF_MAIN_CLASS))
            vec_push(run, &undone.classes, *class);
    if (undone.classes.count > 0)
        TRY(owed_renew(run, state, &undone, recipe->origin, reason));
    return state_commit(run, &transaction);
}

int rollback_restore(Run *run, const Config *config, Tracker *tracker, RestorePlan *plan)
{
    UnitFiles units = {0};
    unit_files_watch(run, &units, config);
    restore_apply(run, plan, config, tracker);
    TRY(restore_narrate(run, plan, false));
    return unit_files_finish(run, &units, config);
}

static int owe_and_restore(Run *run, State *state, Tracker *tracker, const Recipe *recipe, Rollback *rollback)
{
    StrList classes;
    TRY(restore_classes(run, state, &rollback->plan, &classes));
    rollback->classes = recipe_answerable(run, recipe, &classes);
    /* First, so that no kill can leave the files undone and the host called up to date. */
    if (classes.count > 0)
        TRY(owe_again(run, state, recipe, rollback));
    return rollback_restore(run, state_config(state), tracker, &rollback->plan);
}

/* A failed run undoes itself. */

static void take_out_of_place(Run *run, const StrList *classes, Outcome *outcome)
{
    Map undone = {0};
    FOR_EACH (name, classes)
        map_set(run, &undone, *name, name);
    FOR_EACH (class, &outcome->classes) {
        if (class->succeeded && map_has(&undone, class->name)) {
            run->error = outcome->error;
            error_wrap(run, NO_POS, "rolled back after a failure");
            *class = (ClassOutcome){.name = class->name, .error = error_take(run)};
        }
    }
}

static int undo_own_changes(Run *run, Agenda *agenda, Trail *trail, Outcome *outcome)
{
    const Config *config = state_config(trail->state);
    Journal journal;
    Rollback rollback = {.undone_run = trail->number, .run = trail->number};
    int found = journal_read(run, config, trail->number, &journal);
    if (found <= 0)
        return found < 0 ? -1 : error_set(run, NO_POS, "the run's journal is gone");
    log_notice(run, "Rolling back run %lld", (long long)trail->number);
    TRY(restore_plan(run, &journal, false, &rollback.plan));
    TRY(owe_and_restore(run, trail->state, trail->tracker, &trail->recipe, &rollback));
    take_out_of_place(run, &rollback.classes, outcome);
    TRY(restore_check_complete(run, &rollback.plan));

    Aftermath aftermath = {.restored = restore_steps(run, &rollback.plan), .mended = rollback.plan.restarted};
    Writer *writer = agenda->host->writer = writer_new(run, config->paths.state);
    trail_follow(trail, writer);
    int result = refresh_subscribers(run, agenda, &trail->recipe.request, &aftermath, &(Outcome){0});
    writer_close(writer);
    return result;
}

int rollback_failed_run(Run *run, Agenda *agenda, Trail *trail, Outcome *outcome)
{
    if (!journal_is_empty(tracker_journal(trail->tracker)) &&
        undo_own_changes(run, agenda, trail, outcome) < 0)
        return error_wrap(run, NO_POS, "cannot roll back");
    return 0;
}

/* `agent rollback` undoes an earlier run. */

/* One that changed something and has no journal is found too: to undo the run before it would be wrong. */
static int find_latest(Run *run, const Config *config, const RunRecords *history, int64_t *ret_number)
{
    FOR_EACH (record, history) {
        if (record->kind != RUN_KIND_ROLLBACK && record->kind != RUN_KIND_HEALTH &&
            (record->counts.changed > 0 || journal_size(run, config, record->number) > 0)) {
            *ret_number = record->number;
            return 0;
        }
    }
    return error_set(run, NO_POS, "there is nothing to roll back: no run in the history changed anything");
}

/* Whether the last rollback of this run failed or was killed. */
static bool was_left_unfinished(const RunRecords *history, int64_t number)
{
    FOR_EACH (record, history)
        if (record->undone_run == number)
            return record->state != RUN_SUCCEEDED;
    return false;
}

int rollback_load(Run *run, State *state, int64_t number, Journal *ret_journal, Recipe *ret_recipe)
{
    const Config *config = state_config(state);
    RunRecord record = {.state = RUN_FAILED};
    int known = history_get(run, state, number, &record);
    TRY(known);
    int found = journal_read(run, config, number, ret_journal);
    TRY(found);
    if (!found)
        return error_set(run, NO_POS,
                         !known                  ? "there is no run %lld"
                         : record.counts.changed ? "run %lld has no journal: it was dropped for its size or "
                                                   "age, there was no room for it, or Puppet made the run"
                                                 : "run %lld has no journal: it changed nothing",
                         (long long)number);
    if (ret_journal->cut_short && record.state == RUN_SUCCEEDED)
        return error_set(run, NO_POS, "the journal of run %lld is damaged", (long long)number);
    *ret_recipe = (Recipe){0};
    if (ret_journal->files.count > 0 && recipe_from_text(run, ret_journal->description, ret_recipe) < 0)
        return error_wrap(run, NO_POS, "the journal of run %lld is damaged", (long long)number);
    return 0;
}

/* Half a rollback is worse than none, unless it is asked for. */
static int refuse_if_hindered(Run *run, Rollback *rollback)
{
    size_t count = 0;
    FOR_EACH (file, &rollback->plan.files) {
        if (!file->chosen && file->hindrance != HINDRANCE_NOT_EMPTY) {
            log_write(run, LOG_AT_ERROR, "%s: %s", file->path, file->reason);
            count++;
        }
    }
    if (count == 0)
        return 0;
    rollback->refused = true;
    return error_set(run, NO_POS,
                     "nothing was rolled back, because of the %s above; --force overwrites what has changed "
                     "since run %lld, and passes over what cannot be restored",
                     count == 1 ? "file" : "files", (long long)rollback->undone_run);
}

/* The classes may have been edited since the run. */
static int check_still_there(Run *run, Run *inner, const StrList *steps, const Outcome *outcome)
{
    Map present = {0};
    FOR_EACH (step, &outcome->steps)
        map_set(run, &present, secrets_mask(inner, str_from(step->step.path)), NULL);
    FOR_EACH (step, steps)
        if (!map_has(&present, *step))
            return error_set(run, NO_POS, "%.*s is no longer a step of its class", STR_ARG(*step));
    return 0;
}

static int refresh(Run *run, const Config *config, const Recipe *recipe, bool dry_run, Rollback *rollback)
{
    if (!recipe->has_subscribers || rollback->steps.count == 0)
        return 0;
    Job job = {
        .config = config, .request = recipe->request, .starlingx = recipe->starlingx, .is_quiet = true};
    job.request.dry_run = dry_run;
    Aftermath aftermath = {
        .restored = rollback->steps, .due = rollback->plan.notified, .mended = rollback->plan.restarted};
    /* `run` knows the journal's secrets, and would mask the steps' paths in another way. */
    AUTO_RUN Run inner = {.log = run->log};
    Outcome outcome = refresh_anew(&inner, &job, &aftermath);
    if (outcome.error && !outcome.steps.count)
        log_error(&inner, outcome.error);
    secrets_inherit(run, &inner);
    FOR_EACH (step, &outcome.steps)
        if (step->refreshed || step->step.changes.count)
            vec_push(run, &rollback->refreshed, str_copy(run, log_mask(run, str_from(step->step.path))));
    if (!outcome.error && check_still_there(run, &inner, &aftermath.due, &outcome) == 0)
        return 0;
    return error_set(run, NO_POS,
                     "the files %s restored, but what subscribes to them could not be refreshed: %s",
                     dry_run ? "would be" : "are", error_line(run, outcome.error ?: error_take(run)).ptr);
}

static int restore_and_refresh(Run *run, State *state, const Journal *journal, const Recipe *recipe,
                               Rollback *rollback, RunEnd *end)
{
    Tracker *tracker;
    TRY(tracker_open(run, state, rollback->run, journal->description, &tracker));
    TRY(owe_and_restore(run, state, tracker, recipe, rollback));
    TRY(tracker_finish(run, tracker));
    TRY(assessment_of_rollback(run, state, tracker_disturbances(tracker), end));
    TRY(restore_check_complete(run, &rollback->plan));
    return refresh(run, state_config(state), recipe, false, rollback);
}

int rollback_finish(Run *run, Record *record, const RestorePlan *plan, const Error *error, RunEnd *end)
{
    RunSummary *summary = &end->summary;
    summary->failure = error ? error_line(run, error) : STR("");
    FOR_EACH (file, &plan->files) {
        ++*(file->failed   ? &summary->counts.failed
            : file->chosen ? &summary->counts.changed
                           : &summary->counts.skipped);
        if (file->chosen && summary->steps.count < HISTORY_STEPS_MAX)
            vec_push(run, &summary->steps,
                     (StepResult){.label = str_from(file->path),
                                  .failed = file->failed,
                                  .detail = str_from(file->failed ? file->reason : "")});
    }
    TRY(record_finish(run, record, end));
    run->error = error;
    return error ? -1 : 0;
}

static int carry_out(Run *run, Record *record, const Journal *journal, const Recipe *recipe,
                     Rollback *rollback)
{
    TRY(record_begin_rollback(run, NULL, journal->number, record));
    rollback->run = record->number;
    interrupt_catch();
    RunEnd end = {0};
    const Error *error =
        restore_and_refresh(run, record->state, journal, recipe, rollback, &end) < 0 ? error_take(run) : NULL;
    return rollback_finish(run, record, &rollback->plan, error, &end);
}

static int open_state(Run *run, const RollbackOptions *options, Record *record)
{
    int found = state_open_existing(run, options->config, options->dry_run ? STATE_TO_READ : STATE_TO_CHANGE,
                                    &record->state);
    if (found == 0)
        return error_set(run, NO_POS, "there is nothing to roll back: '%s' has no record of a run",
                         options->config->paths.state);
    if (found < 0 || options->dry_run)
        return found;
    TRY(lock_take_run(run, options->config, &record->lock_fd));
    /* A killed run's temporary files would keep its directories from being removed. */
    TRY(litter_remove(run, options->config->paths.state));
    TRY(lifecycle_recover(run, record->state, true, NULL));
    return journal_prune(run, record->state, INT64_MAX);
}

int rollback_run(Run *run, const RollbackOptions *options, Rollback *rollback)
{
    AUTO_RECORD Record record = RECORD_NONE;

    TRY(open_state(run, options, &record));
    RunRecords history;
    TRY(history_list(run, record.state, INT64_MAX, &history));
    rollback->undone_run = options->run;
    if (options->run == 0)
        TRY(find_latest(run, options->config, &history, &rollback->undone_run));
    Journal journal;
    Recipe recipe;
    TRY(rollback_load(run, record.state, rollback->undone_run, &journal, &recipe));
    TRY(restore_plan(run, &journal, options->force, &rollback->plan));
    if (!options->force)
        TRY(refuse_if_hindered(run, rollback));

    /* The files that an unfinished rollback did restore are still owed their refresh. */
    rollback->steps = restore_steps(run, &rollback->plan);
    if (was_left_unfinished(&history, journal.number))
        FOR_EACH (step, &rollback->plan.steps_undone_before)
            vec_push(run, &rollback->steps, *step);
    if (rollback->steps.count == 0)
        log_notice(run, "Run %lld has no file to restore", (long long)journal.number);
    else
        log_notice(run, "%s run %lld", options->dry_run ? "Would roll back" : "Rolling back",
                   (long long)journal.number);
    if (rollback->steps.count > 0 && !options->dry_run)
        return carry_out(run, &record, &journal, &recipe, rollback);
    StrList classes;
    TRY(restore_classes(run, record.state, &rollback->plan, &classes));
    rollback->classes = recipe_answerable(run, &recipe, &classes);
    TRY(restore_narrate(run, &rollback->plan, true));
    return refresh(run, options->config, &recipe, true, rollback);
}
