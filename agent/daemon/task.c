#include "daemon/task.h"
#include "base/io.h"
#include "sys/accounts.h"
#include "sys/spawn.h"
#include "sys/trust.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void leave_supervisor(pid_t supervisor, int kept_fd)
{
    for (int fd = STDERR_FILENO + 1; fd < kept_fd; fd++)
        close(fd);
    if (fd_close_from(MAX_OF(kept_fd, STDERR_FILENO) + 1) < 0)
        _exit(1);

    /* A reload that is sent to all our processes must not end a run. */
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != supervisor)
        _exit(1);

    accounts_forget();
    trust_forget();
}

int task_start(Run *run, Task *task, State *state, int kept_fd, TaskBody *body, void *data)
{
    state_disconnect(state);
    pid_t supervisor = getpid(), pid = fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start a process");
    if (pid == 0) {
        leave_supervisor(supervisor, kept_fd);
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
    task->pid = 0;
    return status;
}
