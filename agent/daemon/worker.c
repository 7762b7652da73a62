/* The process that is forked for one request of the queue. runner.c starts it, and deals with its end. */
#include "apply/plan/binding.h"
#include "apply/plan/file.h"
#include "apply/repair.h"
#include "apply/undo/fleet_rollback.h"
#include "apply/undo/undoable.h"
#include "base/io.h"
#include "base/log.h"
#include "catalog/site_choice.h"
#include "daemon/parts.h"
#include "daemon/targeting.h"
#include "site/store.h"
#include "starlingx/script.h"
#include "state/cells.h"
#include "state/lock.h"
#include "state/requests/restore_points.h"
#include "sys/interrupt.h"
#include "sys/mount_points.h"

#include <stdio.h>

typedef struct Assignment {
    const Supervisor *supervisor;
    const QueueEntry *entry;
} Assignment;

const char *worker_data_folder(Run *run, const Supervisor *supervisor, const QueueEntry *entry)
{
    SiteOptions options = request_site_options(run, &entry->request, supervisor->config);
    return site_choice_hieradata(run, supervisor->config, &options);
}

/* The worker asks this, since a share may block whoever looks at it. */
static bool must_await_data(Run *run, const Supervisor *supervisor, const QueueEntry *entry)
{
    const char *folder = worker_data_folder(run, supervisor, entry);
    return folder && !supervisor->runner.only_waits && runner_waits_for_mounts(supervisor) &&
           mount_point_suspected(run, folder);
}

/* A step may have left the restart to systemd, or have ignored its failure, as a package's script does. */
static int check_restart(Run *run, const void *context)
{
    const Supervisor *supervisor = context;
    if (!supervisor->runner.report->may_restart || own_unit_check_restart(run) == 0)
        return 0;
    const char *failure = error_message(run, error_take(run)).ptr;
    /* Then it was a plain stop, and how that went says nothing of the run. */
    if (interrupt_received())
        return 0;
    if (config_load(run, supervisor->config_path, CONFIG_FOR_CALLER, &(const Config *){NULL}) < 0)
        return error_wrap(run, NO_POS, "the agent did not start again");
    return error_set(run, NO_POS, "%s", failure);
}

static const Error *roll_back(Run *run, const Supervisor *supervisor, const Job *errand, const Terms *terms)
{
    FleetRollback rollback = {
        .errand = errand, .subjects = terms->undoes, .force = terms->force, .prepare = script_stage_locked};
    if (fleet_rollback_run(run, supervisor->state, &rollback) == 0)
        return NULL;
    supervisor->runner.report->is_refused = rollback.is_refused;
    supervisor->runner.report->failed_run = rollback.last_run;
    return run->error;
}

static const Error *make_plan(Run *run, const Runner *runner, const QueueEntry *entry, Job *job)
{
    log_add_sink(run, (LogSink){runner->plan_fd, LOG_AT_NOTICE, LOG_AT_ERROR});
    job->omits_timing = entry->delivery.asker != NULL;
    Plan *plan = plan_new(run);
    if (entry->terms.keeps_plan)
        plan_attend(run, job, plan);
    Outcome outcome = job_run(run, job);
    runner->report->would_change = outcome.counts[STEP_WOULD_CHANGE] > 0;
    if (outcome.error || !entry->terms.keeps_plan)
        return outcome.error;
    plan_complete(run, job, &outcome);
    return plan_keep(run, job->config, entry->delivery.context, plan) < 0 ? run->error : NULL;
}

/* A plan may come again, as to a canary. Its own work is then no move, and is not done twice. */
static int bind_to_plan(Run *run, const Supervisor *supervisor, const Terms *terms, Job *job)
{
    Plan *plan;
    const char *last;
    TRY(plan_find_kept(run, job->config, terms->plan, &plan));
    TRY(state_get(run, supervisor->state, PLAN_LAST_APPLIED, &last));
    if (terms->force || !str_is(str_from(last), terms->plan))
        return plan_bind(run, job, plan);
    if (plan_check_applied(run, job, plan) == 0) {
        supervisor->runner.report->repeats_plan = true;
        return error_set(run, NO_POS, "the host has applied that plan already");
    }
    /* It holds anew if the host is back where it was. If not, what has moved since its run tells more. */
    const Error *since = error_take(run);
    if (plan_bind(run, job, plan) == 0)
        return 0;
    run->error = since;
    return error_wrap(run, NO_POS, "the host has applied it before");
}

/* What it applies is settled only now: a run that came in between may have changed that. */
static const Error *repair(Run *run, State *state, Job *job)
{
    Str class = job->request.classes.items[0];
    if (repair_aim(run, state, job) < 0 || script_stage_locked(run, job) < 0 ||
        repair_narrow(run, state, class, job) < 0)
        return run->error;
    return job_run(run, job).error;
}

static const Error *carry_out(Run *run, const Supervisor *supervisor, const QueueEntry *entry)
{
    Job job = {.config = supervisor->config,
               .request = entry->request,
               .show_diffs = entry->request.dry_run,
               .last_check = check_restart,
               .context = supervisor};
    bool undoes = entry->request.purpose == PURPOSE_UNDO, repairs = entry->request.purpose == PURPOSE_REPAIR;
    if (!supervisor->runner.only_waits &&
        (dispatch_check_allowed(run, supervisor, &entry->request) < 0 ||
         targeting_recheck_data(run, supervisor->config, &entry->request) < 0 ||
         (undoes || repairs ? script_lock_for_jobs(run, job.config) : script_stage_for_job(run, &job)) < 0))
        return run->error;
    /* Taken here, so that SIGTERM during the wait leaves the request queued. */
    AUTO_RUN_LOCK int lock = -1;
    if (!entry->request.dry_run && lock_take_run(run, supervisor->config, &lock) < 0)
        return run->error;
    if (supervisor->runner.only_waits || supervisor->runner.report->may_restart)
        return NULL;

    /* The daemon's own log gets one line a request. The rest is in the run's. */
    run->log = NEW(run, Log);
    if (entry->request.dry_run)
        return make_plan(run, &supervisor->runner, entry, &job);
    if (undoes)
        return roll_back(run, supervisor, &job, &entry->terms);
    if (repairs)
        return repair(run, supervisor->state, &job);
    if (entry->terms.plan && bind_to_plan(run, supervisor, &entry->terms, &job) < 0) {
        supervisor->runner.report->is_refused = true;
        return run->error;
    }
    return undoable_run(run, supervisor->state, &job);
}

/* If another run has begun, it is left until the next site comes. */
static int prune_sites(Run *run, const Supervisor *supervisor)
{
    AUTO_CLOSE int lock = -1;
    int taken = lock_take(run, supervisor->config, LOCK_RUN, false, &lock);
    if (taken <= 0)
        return taken;
    TextList kept;
    QueueEntries open;
    TRY(restore_points_sites(run, supervisor->state, &kept));
    TRY(queue_list(run, supervisor->state, &open));
    FOR_EACH (entry, &open)
        if (entry->request.shipped_site)
            vec_push(run, &kept, entry->request.shipped_site);
    return site_store_prune(run, supervisor->config, &kept);
}

static int work(Run *run, void *data)
{
    const Assignment *assignment = data;
    WorkerReport *report = assignment->supervisor->runner.report;
    report->awaits_data = must_await_data(run, assignment->supervisor, assignment->entry);
    if (report->awaits_data || assignment->supervisor->runner.awaits_data)
        return 0;
    Log *daemons_log = run->log;
    const Error *error = carry_out(run, assignment->supervisor, assignment->entry);
    if (error)
        snprintf(report->failure, sizeof report->failure, "%s", cells_free_text(run, error_line(run, error)));
    report->finished = true;
    run->log = daemons_log;
    if (assignment->entry->request.shipped_site && prune_sites(run, assignment->supervisor) < 0)
        log_warning(run, "cannot remove old sites: %s", error_message(run, error_take(run)).ptr);
    return error != NULL;
}

int worker_start(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    Runner *runner = &supervisor->runner;
    return task_start(run, &runner->worker, supervisor->state, runner->plan_fd, work,
                      &(Assignment){.supervisor = supervisor, .entry = entry});
}
