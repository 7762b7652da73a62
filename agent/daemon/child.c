#include "daemon/child.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "daemon/loop.h"
#include "ipc/confine.h"
#include "sys/accounts.h"
#include "sys/lifeline.h"
#include "sys/spawn.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* One that dies sooner than this after its start waits twice as long as last time to be started again. */
#define STEADY_AFTER_MS 1000
#define PAUSE_MIN_MS 5
#define PAUSE_MAX_MS 2000
/* From the closing of its channel to its end. */
#define EXIT_PATIENCE_MS 100

struct Child {
    Run memory;
    const ChildKind *kind;
    void *data;
    TextList argv;
    pid_t pid; /* 0 while it waits to be started. */
    bool up;
    Channel channel;
    int lifeline_fd;
    Event event;
    int64_t started_ms, pause_ms;
};

static int find_user(Run *run, const Config *config, User *ret_user)
{
    const char *name = config->listener.user ? config->listener.user : CHILD_DEFAULT_USER;
    int found = accounts_find_user(run, name, ret_user);
    /* Only the package makes its user. */
    if (found == 0 && !config->listener.user)
        found = accounts_find_user(run, "nobody", ret_user);
    if (found == 0)
        return error_set(run, NO_POS, "there is no user '%s'; create it, or set listener.user in agent.conf",
                         name);
    TRY(found);
    if (ret_user->uid == 0 || ret_user->gid == 0)
        return error_set(run, NO_POS, "listener.user: '%s' is root, or in its group", name);
    return 0;
}

static int launch(Run *run, Child *child)
{
    int ends[2];
    child->started_ms = clock_monotonic_ms();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot start %s", child->kind->program);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_CLOSE int held = -1;
    AUTO_CLOSE int lifeline = -1;
    TRY(lifeline_make(run, &held, &lifeline));
    const int fds[] = {[CONFINE_LIFELINE_FD] = held, -1, STDERR_FILENO, [CONFINE_CHANNEL_FD] = theirs};
    Command command = {.argv = child->argv, .empty_environment = true, .cwd = "/"};
    TRY(spawn_start(run, &command, fds, COUNT_OF(fds), &child->pid));
    child->channel = (Channel){.fd = fd_take(&ours)};
    child->lifeline_fd = fd_take(&lifeline);
    loop_watch(&child->event, child->channel.fd, channel_poll_events(&child->channel));
    return 0;
}

static int reap(Child *child, int64_t patience_ms)
{
    loop_cancel(&child->event);
    channel_close(&child->channel);
    int status = child->pid ? spawn_reap(child->pid, patience_ms) : 0;
    fd_close(&child->lifeline_fd);
    child->pid = 0;
    child->up = false;
    return status;
}

const char *child_status_text(Run *run, int status)
{
    if (WIFSIGNALED(status))
        return text_format(run, "was killed by signal %d (%s)", WTERMSIG(status),
                           strsignal(WTERMSIG(status)));
    return text_format(run, "exited with status %d", WEXITSTATUS(status));
}

static void lose(Run *run, Child *child)
{
    bool steady = clock_monotonic_ms() - child->started_ms >= STEADY_AFTER_MS;
    child->pause_ms = steady ? 0 : MIN_OF(MAX_OF(2 * child->pause_ms, PAUSE_MIN_MS), PAUSE_MAX_MS);
    loop_after(&child->event, child->pause_ms);
    if (child->kind->lost)
        child->kind->lost(run, child->data);
}

static int handle_message(Run *run, Child *child, const json_t *message)
{
    if (child->up)
        return child->kind->received(run, child, message, child->data);
    if (strcmp(channel_type(message), "confined") != 0)
        return error_set(run, NO_POS, "it spoke before it was confined");
    child->up = true;
    return child->kind->started(run, child, child->data);
}

/* 1, or 0 if the child has closed its channel. */
static int exchange(Run *run, Child *child)
{
    if (channel_flush(run, &child->channel) < 0)
        error_take(run);
    int open = channel_fill(run, &child->channel);
    while (open > 0) {
        json_auto_t *message = NULL;
        int found = channel_next(run, &child->channel, &message);
        TRY(found);
        if (!found)
            break;
        TRY(handle_message(run, child, message));
    }
    return open;
}

static int on_event(Run *run, void *data)
{
    Child *child = data;
    if (!child->pid) {
        int result = launch(run, child);
        if (result < 0)
            lose(run, child);
        return result;
    }
    int open = exchange(run, child);
    if (open > 0) {
        loop_watch(&child->event, child->channel.fd, channel_poll_events(&child->channel));
        return 0;
    }
    const char *cause = open < 0 ? error_message(run, error_take(run)).ptr : NULL;
    int status = reap(child, cause ? 0 : EXIT_PATIENCE_MS);
    log_warning(run, "%s %s%s; starting it again", child->kind->program,
                cause ? "was stopped: " : child_status_text(run, status), cause ? cause : "");
    lose(run, child);
    return 0;
}

int child_start(Run *run, const Config *config, const ChildKind *kind, void *data, Child **ret_child)
{
    User user = {0};
    if (geteuid() == 0)
        TRY(find_user(run, config, &user));

    Run memory = {0};
    Child *child = NEW(&memory, Child);
    *child = (Child){memory, kind, data, .channel.fd = -1, .lifeline_fd = -1, .event = {on_event, child}};
    Run *own = &child->memory;
    vec_push(own, &child->argv, path_beside_program(own, kind->program));
    if (user.uid) {
        vec_push(own, &child->argv, text_format(own, "%u", user.uid));
        vec_push(own, &child->argv, text_format(own, "%u", user.gid));
    }
    if (launch(run, child) < 0) {
        child_stop(child);
        return -1;
    }
    *ret_child = child;
    return 0;
}

void child_stop(Child *child)
{
    if (!child)
        return;
    reap(child, 0);
    Run memory = child->memory;
    run_done(&memory);
}

void child_restart(Child *child)
{
    if (child->pid)
        kill(child->pid, SIGKILL);
}

bool child_is_up(const Child *child)
{
    return child->up;
}

static void follow_sending(Run *run, Child *child, int status)
{
    if (status < 0) {
        log_warning(run, "%s: %s", child->kind->program, error_message(run, error_take(run)).ptr);
        child_restart(child);
    }
    loop_watch(&child->event, child->channel.fd, channel_poll_events(&child->channel));
}

void child_send_line(Run *run, Child *child, Str line)
{
    if (child->up)
        follow_sending(run, child, channel_send_line(run, &child->channel, line));
}

void child_send(Run *run, Child *child, const json_t *message)
{
    if (child->up)
        follow_sending(run, child, channel_send(run, &child->channel, message));
}
