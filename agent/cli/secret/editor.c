#include "cli/secret/editor.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

void editor_hold_signals(void)
{
    sigset_t signals = held_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* As everywhere, the variable is shell text, which may have options. The path stays out of that. */
static int start(Run *run, const char *editor, const char *path, pid_t *ret_pid)
{
    const char *argv[] = {"sh", "-c", text_format(run, "%s \"$1\"", editor), "sh", path, NULL};
    CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(ret_pid, "/bin/sh", NULL, &attributes, (char *const *)argv, environ);
    return failure ? error_errno(run, failure, "cannot start the editor") : 0;
}

int editor_run(Run *run, const char *path)
{
    const char *editor = str_from(getenv("EDITOR")).len ? getenv("EDITOR") : "sensible-editor";
    sigset_t signals = held_signals();
    int status = 0, stop = 0;
    pid_t pid, ended;
    TRY(start(run, editor, path, &pid));
    while ((ended = waitpid(pid, &status, WNOHANG)) == 0) {
        int number = sigwaitinfo(&signals, NULL);
        if (number == SIGTERM || number == SIGHUP)
            kill(pid, stop = number);
    }
    if (ended < 0)
        return error_errno(run, errno, "cannot wait for the editor");
    if (stop || WIFSIGNALED(status))
        return error_set(run, NO_POS, "the editor was stopped by signal %d", stop ?: WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return error_set(run, NO_POS, "the editor '%s' returned %d", editor, WEXITSTATUS(status));
    return 0;
}
