#include "daemon/task.h"
#include "base/io.h"
#include "sys/accounts.h"
#include "sys/lifeline.h"
#include "sys/spawn.h"
#include "sys/trust.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void leave_supervisor(int lifeline_fd, int kept_fd)
{
    int last = MAX_OF(MAX_OF(kept_fd, lifeline_fd), STDERR_FILENO);
    for (int fd = STDERR_FILENO + 1; fd < last; fd++)
        if (fd != kept_fd && fd != lifeline_fd)
            close(fd);
    if (fd_close_from(last + 1) < 0)
        _exit(1);

    /* A reload that is sent to all our processes must not end a run. */
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!lifeline_hold(lifeline_fd, SIGTERM))
        _exit(1);

    loop_forget();
    accounts_forget();
    trust_forget();
}

int task_start(Run *run, Task *task, State *state, int kept_fd, TaskBody *body, void *data)
{
    AUTO_CLOSE int held = -1;
    AUTO_CLOSE int lifeline = -1;
    TRY(lifeline_make(run, &held, &lifeline));
    if (state)
        state_disconnect(state);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start a process");
    if (pid == 0) {
        leave_supervisor(held, kept_fd);
        Run own = {.log = run->log};
        int status = body(&own, data);
        run_done(&own);
        _exit(status);
    }

    task->process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (task->process_fd < 0) {
        int failure = errno;
        spawn_reap(pid, 0);
        return error_errno(run, failure, "cannot watch a process");
    }
    task->pid = pid;
    task->lifeline_fd = fd_take(&lifeline);
    loop_watch(&task->ended, task->process_fd, POLLIN);
    return 0;
}

int task_reap(Task *task, int64_t patience_ms)
{
    if (!task->pid)
        return 0;
    loop_cancel(&task->ended);
    fd_close(&task->process_fd);
    int status = spawn_reap(task->pid, patience_ms);
    fd_close(&task->lifeline_fd);
    task->pid = 0;
    return status;
}
