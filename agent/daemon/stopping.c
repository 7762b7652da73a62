/* What SIGTERM means. As a rule the run ends after its current step, and the daemon with it. But if that step
 * waits for the stop, neither would ever end. So when systemd sends the signal during a run, a task asks it
 * why, and for a restart or the run's own stop the daemon hands over (handover.c) and the run goes on. */
#include "base/io.h"
#include "base/log.h"
#include "daemon/parts.h"
#include "state/lock.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The step that is left to end may yet come to restart the agent. */
#define ASK_AGAIN_MS 1000

/* The process of the run that keeps this daemon from ending, or 0. */
static pid_t find_run(Run *run, const Supervisor *supervisor)
{
    pid_t holder = lock_holder(run, supervisor->config, LOCK_RUN);
    bool is_ours = holder == supervisor->runner.worker.pid || handover_is_awaited(supervisor);
    return holder > 0 && is_ours ? holder : 0;
}

static void interrupt(Run *run, Supervisor *supervisor)
{
    pid_t pid = handover_is_awaited(supervisor) ? lock_holder(run, supervisor->config, LOCK_DAEMON)
                                                : supervisor->runner.worker.pid;
    if (pid <= 0 || supervisor->stop.has_interrupted)
        return;
    supervisor->stop.has_interrupted = true;
    log_notice(run, "Stopping once the current step has ended");
    kill(pid, SIGTERM);
}

/* With another state folder, the next daemon would not find us, and would begin runs beside ours. */
static const char *find_obstacle(Run *run, const Supervisor *supervisor)
{
    const Config *next;
    if (config_load(run, supervisor->config_path, CONFIG_FOR_CALLER, &next) < 0)
        error_take(run);
    else if (strcmp(next->paths.state, supervisor->config->paths.state) != 0)
        return "once paths.state has changed";
    return NULL;
}

static int explain(Run *run, void *data)
{
    StopKind kind;
    if (own_unit_explain_stop(run, getppid(), find_run(run, data), find_obstacle(run, data), &kind) < 0)
        log_error(run, run->error);
    return (int)kind;
}

static int ask(Run *run, void *data)
{
    Supervisor *supervisor = data;
    if (task_start(run, &supervisor->stop.inquiry, supervisor->state, -1, explain, supervisor) == 0)
        return 0;
    interrupt(run, supervisor);
    return -1;
}

static int on_answer(Run *run, void *data)
{
    Supervisor *supervisor = data;
    int status = task_reap(&supervisor->stop.inquiry, 0);
    StopKind kind = WIFEXITED(status) ? (StopKind)WEXITSTATUS(status) : STOP_PLAIN;
    if (kind != STOP_BY_RUN && kind != STOP_FOR_RESTART) {
        interrupt(run, supervisor);
        loop_after(&supervisor->stop.next_inquiry, ASK_AGAIN_MS);
        return 0;
    }
    if (handover_begin(run, supervisor, kind) == 0)
        return 0;
    interrupt(run, supervisor);
    return -1;
}

int stopping_begin(Run *run, Supervisor *supervisor, pid_t sender)
{
    bool may_ask =
        !supervisor->stopping && sender == 1 && getppid() == 1 && io_is_directory("/run/systemd/system");
    bool has_run = find_run(run, supervisor) != 0;
    supervisor->stopping = true;
    systemd_notify(&supervisor->systemd, STR("STOPPING=1"));
    if (!may_ask || (!has_run && !handover_is_awaited(supervisor)))
        interrupt(run, supervisor);
    if (!may_ask ||
        !(supervisor->runner.request || supervisor->clients.admitted || handover_is_awaited(supervisor)))
        return 0;

    if (supervisor->runner.worker.pid)
        supervisor->runner.report->may_restart = true;
    supervisor->stop.inquiry.ended = (Event){.callback = on_answer, .data = supervisor};
    supervisor->stop.next_inquiry = (Event){.callback = ask, .data = supervisor};
    return ask(run, supervisor);
}

bool stopping_is_over(const Supervisor *supervisor)
{
    return supervisor->stopping && !supervisor->runner.worker.pid && !supervisor->stop.inquiry.pid &&
           !handover_is_awaited(supervisor);
}

void stopping_end(Supervisor *supervisor)
{
    loop_cancel(&supervisor->stop.next_inquiry);
    task_reap(&supervisor->stop.inquiry, 0);
}
