/* Keeps metrics.file in step with the state. The supervisor only sees that the text has changed, and a task
 * writes it, since the file's disk may be slow. */
#include "daemon/extension.h"
#include "daemon/task.h"
#include "state/metrics/metrics.h"

#define RETRY_MS 30000
/* When the daemon stops. */
#define STOP_PATIENCE_MS 2000

static struct {
    Supervisor *supervisor;
    Task task;
    Event retry;
    uint64_t hash; /* Of the text that the last task was started for; 0 to write it whatever it is. */
} keeper;

static int publish(Run *run, UNUSED void *data)
{
    return metrics_publish(run, supervisor_state(keeper.supervisor)) ? 0 : 1;
}

static int on_retry(UNUSED Run *run, UNUSED void *data)
{
    keeper.hash = 0;
    return 0;
}

static int on_task_end(UNUSED Run *run, UNUSED void *data)
{
    bool has_failed = task_reap(&keeper.task, 0) != 0;
    loop_after(&keeper.retry, has_failed ? RETRY_MS : -1);
    supervisor_set_waiting(keeper.supervisor, "metrics.file",
                           has_failed ? "it cannot be written; the daemon's log has the cause" : NULL);
    return 0;
}

static int check(Run *run, Supervisor *supervisor)
{
    if (!supervisor_config(supervisor)->metrics.file || keeper.task.pid)
        return 0;
    Str text;
    TRY(metrics_render(run, supervisor_state(supervisor), &text));
    if (str_hash(text) == keeper.hash)
        return 0;
    TRY(task_start(run, &keeper.task, supervisor_state(supervisor), -1, publish, NULL));
    keeper.hash = str_hash(text);
    return 0;
}

/* A manual run that was killed has written nothing, and may have raised the alarm. */
static int on_run_end(Run *run, Supervisor *supervisor)
{
    if (supervisor_config(supervisor)->metrics.file)
        supervisor_recover(run, supervisor);
    return 0;
}

static int configure(Run *run, Supervisor *supervisor, const Config *config)
{
    keeper.supervisor = supervisor;
    keeper.task.ended.callback = on_task_end;
    keeper.retry.callback = on_retry;
    keeper.hash = 0;
    supervisor_set_waiting(supervisor, "metrics.file", NULL);
    return config->metrics.file ? supervisor_watch_runs(run, supervisor) : 0;
}

static void stop(UNUSED Supervisor *supervisor)
{
    loop_cancel(&keeper.retry);
    task_reap(&keeper.task, STOP_PATIENCE_MS);
}

static const Extension metrics_extension = {
    .name = "metrics", .configure = configure, .stop = stop, .run_ended = on_run_end, .turn_ended = check};
REGISTER(extensions, metrics_extension);
