/* Tells extensions when any process takes the run lock or gives it up, by watching the lock's file. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "daemon/parts.h"
#include "state/lock.h"

#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

bool supervisor_run_is_active(Run *run, const Supervisor *supervisor)
{
    return lock_holder(run, supervisor->config, LOCK_RUN) != 0;
}

static void tell(Run *run, Supervisor *supervisor, bool active)
{
    supervisor->run_watch.active = active;
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions) {
        int (*hook)(Run *, Supervisor *) = active ? (*extension)->run_started : (*extension)->run_ended;
        if (hook && hook(run, supervisor) < 0)
            log_error(run, error_take(run));
    }
}

static int on_change(Run *run, void *data)
{
    Supervisor *supervisor = data;
    char events[4 * KIB];
    while (read(supervisor->run_watch.fd, events, sizeof events) > 0)
        continue;
    if (!supervisor->run_watch.active)
        tell(run, supervisor, true);
    if (!supervisor_run_is_active(run, supervisor))
        tell(run, supervisor, false);
    return 0;
}

int supervisor_watch_runs(Run *run, Supervisor *supervisor)
{
    if (supervisor->run_watch.fd >= 0)
        return 0;
    const char *path = path_join(run, supervisor->config->paths.state, LOCK_RUN);
    AUTO_CLOSE int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (fd < 0 || inotify_add_watch(fd, path, IN_ATTRIB | IN_CLOSE_WRITE) < 0)
        return error_errno(run, errno, "cannot watch '%s'", path);
    supervisor->run_watch = (RunWatch){fd_take(&fd), .event = {on_change, supervisor}};
    loop_watch(&supervisor->run_watch.event, supervisor->run_watch.fd, POLLIN);
    return 0;
}

void run_watch_stop(Supervisor *supervisor)
{
    loop_cancel(&supervisor->run_watch.event);
    fd_close(&supervisor->run_watch.fd);
}
