#include "apply/undo/rollback.h"

#include "apply/interrupt.h"
#include "apply/record.h"
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "request/names.h"
#include "state/alarm.h"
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

int rollback_restore(Run *run, State *state, Tracker *tracker, const Recipe *recipe, Rollback *rollback)
{
    StrList classes = restore_classes(run, &rollback->plan);
    rollback->classes = recipe_answerable(run, recipe, &classes);
    /* First, so that no kill can leave the files undone and the host called up to date. */
    if (classes.count > 0)
        TRY(owe_again(run, state, recipe, rollback));
    restore_apply(run, &rollback->plan, state_config(state), tracker);
    return restore_narrate(run, &rollback->plan, false);
}

/* One that changed something and has no journal is found too: to undo the run before it would be wrong. */
static int find_latest(Run *run, const Config *config, const RunRecords *history, int64_t *ret_number)
{
    FOR_EACH (record, history) {
        if (record->kind != RUN_KIND_ROLLBACK &&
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

static int load(Run *run, State *state, int64_t number, Journal *ret_journal, Recipe *ret_recipe)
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
                                                   "age, or Puppet made the run"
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
    Job job = {.config = config, .request = recipe->request, .starlingx = recipe->starlingx};
    job.changed_steps = &rollback->steps;
    job.due_steps = rollback->plan.notified;
    job.mended_steps = rollback->plan.restarted;
    job.unrecorded = true;
    job.request.dry_run = dry_run;
    /* Steps are known by their masked paths, so the job must have the site's secrets and not the journal's.
     */
    AUTO_RUN Run inner = {.log = run->log};
    Outcome outcome = job_run(&inner, &job);
    secrets_inherit(run, &inner);
    FOR_EACH (step, &outcome.steps)
        if (step->refreshed || step->step.changes.count)
            vec_push(run, &rollback->refreshed, str_copy(run, log_mask(run, str_from(step->step.path))));
    if (!outcome.error && check_still_there(run, &inner, &job.due_steps, &outcome) == 0)
        return 0;
    return error_set(run, NO_POS,
                     "the files %s restored, but what subscribes to them could not be refreshed: %s",
                     dry_run ? "would be" : "are", error_line(run, outcome.error ?: error_take(run)).ptr);
}

static int restore_and_refresh(Run *run, State *state, const Journal *journal, const Recipe *recipe,
                               Rollback *rollback)
{
    Tracker *tracker;
    TRY(tracker_open(run, state, rollback->run, journal->description, &tracker));
    TRY(rollback_restore(run, state, tracker, recipe, rollback));
    TRY(tracker_finish(run, tracker));
    /* A service is not restarted on a mixture of old and new files. */
    FOR_EACH (file, &rollback->plan.files)
        if (file->failed)
            return error_set(run, NO_POS, "not all files were restored, and nothing was refreshed: %s",
                             file->reason);
    return refresh(run, state_config(state), recipe, false, rollback);
}

static int carry_out(Run *run, Record *record, const Journal *journal, const Recipe *recipe,
                     Rollback *rollback)
{
    TRY(lifecycle_begin_rollback(run, record->state, journal->number, &rollback->run, &record->log_fd));
    log_add_sink(run, (LogSink){record->log_fd, LOG_AT_INFO, LOG_AT_ERROR, .timestamps = true});
    interrupt_catch();
    const Error *error =
        restore_and_refresh(run, record->state, journal, recipe, rollback) < 0 ? error_take(run) : NULL;

    RunEnd end = {.failure = error ? error_line(run, error) : STR("")};
    FOR_EACH (file, &rollback->plan.files) {
        ++*(file->failed ? &end.counts.failed : file->chosen ? &end.counts.changed : &end.counts.skipped);
        if (file->chosen && end.steps.count < HISTORY_STEPS_MAX)
            vec_push(
                run, &end.steps,
                (StepResult){str_from(file->path), file->failed, str_from(file->failed ? file->reason : "")});
    }
    TRY(lifecycle_finish(run, record->state, rollback->run, &end));
    lock_release_run(&record->lock_fd);
    alarm_notify(run, record->state);
    run->error = error;
    return error ? -1 : 0;
}

static int open_state(Run *run, const RollbackRequest *request, Record *record)
{
    int found = state_open_existing(run, request->config, request->dry_run ? STATE_TO_READ : STATE_TO_CHANGE,
                                    &record->state);
    if (found == 0)
        return error_set(run, NO_POS, "there is nothing to roll back: '%s' has no record of a run",
                         request->config->paths.state);
    if (found < 0 || request->dry_run)
        return found;
    TRY(lock_take_run(run, request->config, &record->lock_fd));
    /* A killed run's temporary files would keep its directories from being removed. */
    TRY(litter_remove(run, request->config->paths.state));
    TRY(lifecycle_recover(run, record->state, true, NULL));
    return journal_prune(run, request->config, INT64_MAX);
}

int rollback_run(Run *run, const RollbackRequest *request, Rollback *rollback)
{
    AUTO_RECORD Record record = RECORD_NONE;
    record.run = run;
    TRY(open_state(run, request, &record));
    RunRecords history;
    TRY(history_list(run, record.state, INT64_MAX, &history));
    rollback->undone_run = request->run;
    if (request->run == 0)
        TRY(find_latest(run, request->config, &history, &rollback->undone_run));
    Journal journal;
    Recipe recipe;
    TRY(load(run, record.state, rollback->undone_run, &journal, &recipe));
    TRY(restore_plan(run, &journal, request->force, &rollback->plan));
    if (!request->force)
        TRY(refuse_if_hindered(run, rollback));

    /* The files that an unfinished rollback did restore are still owed their refresh. */
    rollback->steps = restore_steps(run, &rollback->plan);
    if (was_left_unfinished(&history, journal.number))
        FOR_EACH (step, &rollback->plan.steps_undone_before)
            vec_push(run, &rollback->steps, *step);
    if (rollback->steps.count == 0)
        log_notice(run, "Run %lld has no file to restore", (long long)journal.number);
    else
        log_notice(run, "%s run %lld", request->dry_run ? "Would roll back" : "Rolling back",
                   (long long)journal.number);
    if (rollback->steps.count > 0 && !request->dry_run)
        return carry_out(run, &record, &journal, &recipe, rollback);
    StrList classes = restore_classes(run, &rollback->plan);
    rollback->classes = recipe_answerable(run, &recipe, &classes);
    TRY(restore_narrate(run, &rollback->plan, true));
    return refresh(run, request->config, &recipe, true, rollback);
}
