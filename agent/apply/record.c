#include "apply/record.h"
#include "base/io.h"
#include "base/log.h"
#include "state/alarm.h"
#include "state/lock.h"
#include "state/metrics/metrics.h"
#include "state/requests/lifecycle.h"
#include "state/requests/owed_classes.h"
#include "state/requests/timings_file.h"
#include "sys/process/keeper.h"
#include "sys/spawn.h"

#include <string.h>

static void start_log(Run *run, Record *record)
{
    record->run = run;
    log_add_sink(
        run, (LogSink){.fd = record->log_fd, .least = LOG_AT_INFO, .most = LOG_AT_ERROR, .timestamps = true});
}

int record_begin(Run *run, const Config *config, Request *request, Record *record)
{
    record->for_daemon = request->number || request->purpose != PURPOSE_APPLY;
    TRY(lock_take_run(run, config, &record->lock_fd));
    SPAN_OF_PHASE(PHASE_RECORD);
    TRY(state_open(run, config, &record->state));
    /* The daemon has done so at its start. */
    if (!record->for_daemon)
        TRY(state_verify(run, record->state));
    const char *boot_id;
    TRY(owed_boot_id(run, &boot_id));
    record->site_error = request_enter_site(run, config, request) < 0 ? error_take(run) : NULL;
    TRY(lifecycle_begin(run, record->state, request, boot_id, &record->number, &record->log_fd));
    start_log(run, record);
    /* It has raised the alarm, and may not live to its end. */
    if (request->config_uuid && !record->for_daemon)
        metrics_publish(run, record->state);
    return 0;
}

int record_begin_rollback(Run *run, const Request *errand, int64_t undone_run, Record *record)
{
    record->for_daemon = errand != NULL;
    timings_start();
    SPAN_OF_PHASE(PHASE_RECORD);
    TRY(lifecycle_begin_rollback(run, record->state, errand ? errand->signer : NULL, undone_run,
                                 &record->number, &record->log_fd));
    start_log(run, record);
    return 0;
}

/* An exit code alone seldom tells the cause. */
static Str reason_of(Run *run, const Error *error)
{
    if (!error)
        return STR("");
    Str reason = log_mask(run, error_line(run, error)), words = spawn_last_line(error);
    return words.len ? str_format(run, "%.*s: %.*s", STR_ARG(reason), STR_ARG(words)) : reason;
}

/* A note that has a place is about the site's code, and not about what happened on the host. */
static Str output_of(Run *run, const Error *error)
{
    StrList notes = {0};
    for (; error; error = error->cause)
        FOR_EACH (note, &error->notes)
            if (!note->pos.source)
                vec_push(run, &notes, str_from(note->text));
    return log_mask(run, str_join(run, &notes, STR("\n")));
}

void record_summarise(Run *run, const Outcome *outcome, RunEnd *end)
{
    SPAN_OF_PHASE(PHASE_RECORD);
    const size_t *counts = outcome->counts;
    RunSummary *summary = &end->summary;
    summary->failure = reason_of(run, outcome->error);
    summary->counts = (RunCounts){
        .unchanged = (int64_t)counts[STEP_UNCHANGED],
        .changed = (int64_t)counts[STEP_CHANGED],
        .failed = (int64_t)counts[STEP_FAILED],
        .skipped = (int64_t)(counts[STEP_SKIPPED] + counts[STEP_LEFT_OUT] + counts[STEP_WOULD_CHANGE])};
    end->counts_for_alarm = counts[STEP_LEFT_OUT] + counts[STEP_WOULD_CHANGE] == 0;
    end->falls_short = outcome->falls_short;
    end->has_started = outcome->started;
    FOR_EACH (class, &outcome->classes)
        vec_push(run, &end->classes,
                 (ClassResult){.name = class->name,
                               .succeeded = class->succeeded,
                               .failure = reason_of(run, class->error)});

    /* The list is bounded, and failures matter most. */
    static const StepStatus listed[] = {STEP_FAILED, STEP_CHANGED};
    for (size_t i = 0; i < COUNT_OF(listed); i++) {
        FOR_EACH (step, &outcome->steps) {
            if (step->status != listed[i] || summary->steps.count == HISTORY_STEPS_MAX)
                continue;
            Str label = log_mask(run, str_from(resource_label(run, step->step.resource)));
            vec_push(run, &summary->steps,
                     (StepResult){.label = label,
                                  .failed = step->status == STEP_FAILED,
                                  .detail = reason_of(run, step->error),
                                  .output = output_of(run, step->error)});
        }
    }
}

static int record_end(Run *run, const Record *record, RunEnd *end)
{
    SPAN_OF_PHASE(PHASE_RECORD);
    keeper_dismiss_all();
    int loss = log_sink_loss(run, record->log_fd);
    end->summary.log_loss = loss ? strerror(loss) : NULL;
    return lifecycle_finish(run, record->state, record->number, end);
}

int record_finish(Run *run, Record *record, RunEnd *end)
{
    if (record_end(run, record, end) < 0)
        return error_wrap(run, NO_POS, "cannot record the run");
    timings_file_save(run, state_config(record->state), record->number);
    lock_release_run(&record->lock_fd);
    metrics_publish(run, record->state);
    /* The daemon tells of what its own requests bring about. */
    if (!record->for_daemon)
        alarm_notify(run, record->state);
    return 0;
}

void record_close(Record *record)
{
    timings_stop();
    if (record->log_fd >= 0)
        log_remove_sink(record->run, record->log_fd);
    fd_close(&record->log_fd);
    lock_release_run(&record->lock_fd);
}
