/* Works through the queue, one forked worker at a time. What became of a request is read from the database,
 * not from the worker, so the same steps deal with a run that ended well and with one that a crash left. */
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/parts.h"
#include "state/lock.h"
#include "state/requests/lifecycle.h"
#include "sys/litter.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* After a failure of the database, such as on a full disk. */
#define RETRY_MS 1000
#define MOUNT_POLL_MS 500
#define HOLD_POLL_MS 50
#define FALSE_STARTS_MAX 5
#define PLAN_SIZE_MAX (256 * KIB)

bool runner_waits_for_mounts(const Supervisor *supervisor)
{
    return !supervisor->runner.past_start && clock_monotonic_ms() - supervisor->runner.up_ms <
                                                 supervisor->config->paths.mount_wait_seconds * 1000;
}

static int start_worker(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    Runner *runner = &supervisor->runner;
    *runner->report = (WorkerReport){0};
    runner->only_waits = entry->state == REQUEST_RUNNING;
    runner->started_ms = clock_wall_ms();
    fd_close(&runner->plan_fd);
    if (entry->request.dry_run && (runner->plan_fd = memfd_create("plan", MFD_CLOEXEC)) < 0)
        return error_errno(run, errno, "cannot hold a plan");
    TRY(worker_start(run, supervisor, entry));
    runner->request = entry->request.number;
    return 0;
}

static int start_unless_held(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions) {
        if ((*extension)->holds_back && (*extension)->holds_back(entry)) {
            loop_after(&supervisor->runner.next_step, HOLD_POLL_MS);
            return 0;
        }
    }
    return start_worker(run, supervisor, entry);
}

/* Why our worker for this request did not see it through; NULL if it was no worker of ours. */
static const char *worker_failure(Run *run, const Runner *runner, const QueueEntry *entry)
{
    if (runner->request != entry->request.number || runner->only_waits)
        return NULL;
    if (!runner->report->finished)
        return text_format(run, "its process %s", child_status_text(run, runner->wait_status));
    return runner->report->failure[0] ? str_c(run, str_from(runner->report->failure)) : NULL;
}

/* Closes the record of a run that was killed, and removes what it left: 1, or 0 if a run is going on. */
static int tidy(Run *run, const Supervisor *supervisor, const char *cause)
{
    AUTO_CLOSE int lock = -1;
    int taken = lock_take(run, supervisor->config, LOCK_RUN, false, &lock);
    if (taken <= 0)
        return taken;
    TRY(lifecycle_recover(run, supervisor->state, true, cause));
    if (litter_remove(run, supervisor->config->paths.state) < 0)
        log_warning(run, "%s", error_message(run, error_take(run)).ptr);
    return 1;
}

static Str read_plan(Run *run, int fd)
{
    if (fd < 0)
        return STR("");
    char *bytes = arena_alloc(run, PLAN_SIZE_MAX + 1, 1);
    Str plan = {bytes, (size_t)pread(fd, bytes, PLAN_SIZE_MAX, 0)};
    if (plan.len < PLAN_SIZE_MAX)
        return plan;
    plan.len = plan.len == PLAN_SIZE_MAX ? str_find_last(plan, STR("\n")) + 1 : 0;
    return str_concat(run, plan, STR("Notice: the rest of the plan is left out\n"));
}

static bool is_end_held_back(Run *run, const Supervisor *supervisor, const QueueEntry *entry)
{
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if (!supervisor->stopping && (*extension)->holds_back_end && (*extension)->holds_back_end(run, entry))
            return true;
    return false;
}

static int end_request(Run *run, Supervisor *supervisor, QueueEntry *entry, const char *failure)
{
    Runner *runner = &supervisor->runner;
    const WorkerReport *report = runner->report;
    if (is_end_held_back(run, supervisor, entry)) {
        loop_after(&runner->next_step, HOLD_POLL_MS);
        return 0;
    }
    entry->state = failure ? REQUEST_FAILED : REQUEST_APPLIED;
    entry->reason = failure ?: entry->reason;
    entry->would_change = report->would_change;
    entry->repeats_plan = report->repeats_plan;
    if (failure && !entry->run) {
        entry->run = report->failed_run;
        entry->state = report->is_refused ? REQUEST_REFUSED : REQUEST_FAILED;
    }
    if (dispatch_end_request(run, supervisor, entry, read_plan(run, runner->plan_fd)) < 0) {
        /* One that could not even begin, as on a full disk, gets another go when the database works again. */
        if (!entry->run)
            runner->request = 0;
        return -1;
    }
    fd_close(&runner->plan_fd);
    /* One that a crash cut short before our start says nothing of the mounts. */
    runner->past_start |= runner->request == entry->request.number && !runner->only_waits;
    runner->request = 0;
    runner->false_starts = 0;

    dispatch_announce_end(run, supervisor, entry);
    if (supervisor->stopping)
        handover_note_end(supervisor, entry);
    const char *where = entry->run ? text_format(run, " in run %" PRId64, entry->run) : "";
    Str what = entry->request.purpose == PURPOSE_UNDO ? STR("a rollback")
                                                      : str_join(run, &entry->request.classes, STR(", "));
    log_write(run, failure ? LOG_AT_WARNING : LOG_AT_NOTICE, "Request %" PRId64 " (%.*s) %s%s%s%s",
              entry->request.number, STR_ARG(what),
              entry->request.dry_run && !failure ? "planned" : request_state_name(entry->state), where,
              failure ? ": " : "", failure ? failure : "");
    runner_wake(supervisor);
    return 0;
}

/* It is never run again, since a step may not be safe to run twice. */
static int conclude_begun(Run *run, Supervisor *supervisor, QueueEntry *entry)
{
    RunRecord record = {.state = RUN_FAILED};
    TRY(history_get(run, supervisor->state, entry->run, &record));
    if (record.state == RUN_RUNNING) {
        int tidied = tidy(run, supervisor, worker_failure(run, &supervisor->runner, entry));
        TRY(tidied);
        /* The worker of a supervisor that was killed may still be ending its step. */
        if (!tidied)
            return supervisor->stopping ? 0 : start_worker(run, supervisor, entry);
        TRY(history_get(run, supervisor->state, entry->run, &record));
    }
    const char *reason = record.reason ? record.reason : "its run is not in the history";
    return end_request(run, supervisor, entry, record.state == RUN_SUCCEEDED ? NULL : reason);
}

/* After a worker that has only looked for the data. */
static int await_data(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    Runner *runner = &supervisor->runner;
    const char *detail = runner->report->awaits_data ? text_format(run, "'%s' is not mounted",
                                                                   worker_data_folder(run, supervisor, entry))
                                                     : NULL;
    if (detail && !runner->awaits_data)
        log_notice(run, "Request %" PRId64 " waits: %s", entry->request.number, detail);
    supervisor_set_waiting(supervisor, "the hieradata", detail);
    runner->awaits_data = detail != NULL;
    runner->request = 0;
    loop_after(&runner->next_step, detail ? MOUNT_POLL_MS : 0);
    return 0;
}

/* A worker whose request was cancelled can begin no run. It may wait for the lock, or be making a plan. */
static int let_go_of_cancelled(Run *run, Supervisor *supervisor)
{
    Runner *runner = &supervisor->runner;
    QueueEntry entry = {.state = REQUEST_CANCELLED};
    if (!runner->request)
        return 0;
    TRY(queue_get(run, supervisor->state, runner->request, &entry));
    if (entry.state != REQUEST_CANCELLED)
        return 0;
    if (runner->worker.pid)
        kill(runner->worker.pid, SIGTERM);
    runner->request = 0;
    runner->false_starts = 0;
    return 0;
}

static int advance(Run *run, Supervisor *supervisor)
{
    Runner *runner = &supervisor->runner;
    QueueEntry entry;
    TRY(let_go_of_cancelled(run, supervisor));
    int found = runner->worker.pid ? 0 : queue_first(run, supervisor->state, &entry);
    if (found == 0 && !runner->worker.pid && runner->awaits_data) {
        runner->awaits_data = false;
        supervisor_set_waiting(supervisor, "the hieradata", NULL);
    }
    if (found <= 0)
        return found;
    if (entry.state == REQUEST_RUNNING)
        return conclude_begun(run, supervisor, &entry);
    if (supervisor->stopping)
        return 0;
    if (runner->request != entry.request.number)
        return start_unless_held(run, supervisor, &entry);

    if (runner->awaits_data || runner->report->awaits_data)
        return await_data(run, supervisor, &entry);

    /* Its worker has ended with no run begun, so nothing has changed, and after a kill it can start again. */
    if (WIFSIGNALED(runner->wait_status) && ++runner->false_starts < FALSE_STARTS_MAX)
        return start_worker(run, supervisor, &entry);
    const char *failure = worker_failure(run, runner, &entry);
    bool needs_record = !entry.request.dry_run && entry.request.purpose != PURPOSE_UNDO;
    return end_request(run, supervisor, &entry, failure || !needs_record ? failure : "it left no record");
}

/* Clients need not wait for room on the disk to learn how a run ended. It will be recorded so. */
static void tell_of_unrecorded_end(Run *run, Supervisor *supervisor)
{
    const Runner *runner = &supervisor->runner;
    QueueEntry entry;
    RunRecord record;
    if (runner->worker.pid || runner->only_waits ||
        queue_get(run, supervisor->state, runner->request, &entry) <= 0 || !entry.run ||
        history_get(run, supervisor->state, entry.run, &record) <= 0)
        return;
    entry.state = record.state == RUN_SUCCEEDED ? REQUEST_APPLIED : REQUEST_FAILED;
    entry.reason = record.state == RUN_RUNNING ? worker_failure(run, runner, &entry) : record.reason;
    clients_request_ended(run, supervisor, &entry);
}

static int on_next_step(Run *run, void *data)
{
    Supervisor *supervisor = data;
    Runner *runner = &supervisor->runner;
    const char *cause = advance(run, supervisor) < 0 ? error_message(run, error_take(run)).ptr : NULL;
    if (cause) {
        if (!runner->held_up)
            log_write(run, LOG_AT_ERROR, "the queue is held up: %s", cause);
        loop_after(&runner->next_step, RETRY_MS);
        tell_of_unrecorded_end(run, supervisor);
    }
    /* To have started a worker shows nothing yet. */
    if (cause || !runner->worker.pid) {
        runner->held_up = cause != NULL;
        supervisor_set_waiting(supervisor, "the state database", cause);
    }
    return 0;
}

static int on_worker_ended(Run *run, void *data)
{
    Supervisor *supervisor = data;
    supervisor->runner.wait_status = task_reap(&supervisor->runner.worker, 0);
    return on_next_step(run, supervisor);
}

void runner_wake(Supervisor *supervisor)
{
    loop_after(&supervisor->runner.next_step, 0);
}

int runner_start(Run *run, Supervisor *supervisor)
{
    Runner *runner = &supervisor->runner;
    void *shared =
        mmap(NULL, sizeof *runner->report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_errno(run, errno, "cannot share memory with workers");
    *runner = (Runner){.worker.ended = {on_worker_ended, supervisor},
                       .report = shared,
                       .up_ms = clock_monotonic_ms(),
                       .plan_fd = -1,
                       .next_step = {on_next_step, supervisor}};
    runner_wake(supervisor);
    if (tidy(run, supervisor, NULL) < 0)
        log_error(run, error_take(run));
    return 0;
}

void runner_stop(Supervisor *supervisor)
{
    Runner *runner = &supervisor->runner;
    if (!runner->report)
        return;
    loop_cancel(&runner->next_step);
    loop_cancel(&runner->worker.ended);
    fd_close(&runner->plan_fd);
    munmap(runner->report, sizeof *runner->report);
}
