/* apt is told to use a script of ours as its method. The script only writes its pid to a FIFO, and then waits
 * to be ended. The gate, a fork of the agent, reads that pid, opens the script's stdin and stdout
 * through /proc, and speaks to apt in its place. So no program in the view ever holds a way to the relay.
 *
 * What must stay true:
 * - The gate and its folder exist only while the one call runs.
 * - It serves only what that call of apt has started itself: not its hooks, nor what earlier steps left. */
#include "types/rehearsed/gate.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/proc.h"
#include "types/rehearsed/method.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The view's /dev is its own, and is not compared with the host's. */
#define FOLDER_PATTERN "/dev/apt-XXXXXX"
/* The subshell leaves the script's own stdout in place. Nobody ever opens `never` for writing. */
#define SCRIPT "#!/bin/sh\nexec 2>/dev/null\n(echo $$ >\"${0%/*}/calls\") && : 3<\"${0%/*}/never\"\n"

typedef struct Gate {
    const char *folder, *script, *calls, *never;
    pid_t agent, pid;
} Gate;

static void gate_close(Gate *gate)
{
    if (gate->pid > 0)
        spawn_reap(gate->pid, 0);
    if (!gate->folder)
        return;
    unlink(gate->script);
    unlink(gate->calls);
    unlink(gate->never);
    rmdir(gate->folder);
}

static pid_t parent_of(Run *run, pid_t pid)
{
    Str before, rest, word;
    int64_t parent = 0;
    if (str_cut(proc_read(run, pid, "status"), STR("\nPPid:"), &before, &rest) && str_next_word(&rest, &word))
        str_to_int(word, 10, &parent);
    return (pid_t)parent;
}

/* Only the command that is running is below a keeper. */
static bool is_started_by_call(Run *run, const Gate *gate, pid_t method)
{
    pid_t pid = parent_of(run, method);
    if (!str_starts_with(proc_read(run, pid, "comm"), STR("apt")))
        return false;
    while (pid > 0 && parent_of(run, pid) != gate->agent)
        pid = parent_of(run, pid);
    return str_is(proc_read(run, pid, "comm"), "step-keeper\n");
}

static bool is_script(Run *run, const Gate *gate, pid_t pid)
{
    return str_contains(proc_read(run, pid, "cmdline"), str_from(gate->script));
}

static void serve(Run *run, const Gate *gate, pid_t method)
{
    if (!is_script(run, gate, method))
        return;
    AUTO_CLOSE int from_apt = open(text_format(run, "/proc/%d/fd/0", method), O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int to_apt = open(text_format(run, "/proc/%d/fd/1", method), O_WRONLY | O_CLOEXEC);
    if (is_started_by_call(run, gate, method) && method_serve(run, from_apt, to_apt) < 0)
        error_take(run); /* apt reports that its method has died. */
    /* apt waits for the script, and a shell can miss the SIGINT that apt sends it. */
    if (is_script(run, gate, method))
        kill(method, SIGKILL);
}

static void die_with(pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(1);
}

/* apt starts a method for each server, and they work at the same time. */
__attribute__((noreturn)) static void gate_main(const Gate *gate, int calls, const TextList *environment)
{
    die_with(gate->agent);
    setsid();
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    FOR_EACH (setting, environment)
        strchr(*setting, '=') ? putenv((char *)*setting) : unsetenv(*setting);
    FILE *lines = fdopen(calls, "r");
    pid_t self = getpid();
    for (char line[32]; lines && fgets(line, sizeof line, lines);) {
        int64_t method;
        if (str_to_int(str_trim(str_from(line)), 10, &method) && method > 1 && method <= INT32_MAX &&
            fork() == 0) {
            die_with(self);
            serve(&(Run){0}, gate, (pid_t)method);
            _exit(0);
        }
    }
    _exit(1);
}

static int make_files(Run *run, Gate *gate)
{
    gate->folder = mkdtemp((char *)str_c(run, STR(FOLDER_PATTERN)));
    if (!gate->folder)
        return error_errno(run, errno, "cannot make a folder in /dev");
    gate->script = path_join(run, gate->folder, "method");
    gate->calls = path_join(run, gate->folder, "calls");
    gate->never = path_join(run, gate->folder, "never");
    AUTO_CLOSE int script = open(gate->script, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    if (script < 0 || mkfifo(gate->calls, 0600) < 0 || mkfifo(gate->never, 0600) < 0)
        return error_errno(run, errno, "cannot fill '%s'", gate->folder);
    return io_write_all(run, script, STR(SCRIPT));
}

static int gate_open(Run *run, const Command *command, Gate *gate)
{
    TRY(make_files(run, gate));
    AUTO_CLOSE int calls = open(gate->calls, O_RDWR | O_CLOEXEC);
    if (calls < 0 || (gate->pid = fork()) < 0)
        return error_errno(run, errno, "cannot start a process");
    if (gate->pid == 0)
        gate_main(gate, calls, &command->environment);
    return 0;
}

int gate_run(Run *run, const Command *command, CommandResult *ret_result)
{
    CLEANUP(gate_close) Gate gate = {.agent = getpid()};
    if (gate_open(run, command, &gate) < 0)
        return error_wrap(run, NO_POS, "cannot download for apt");
    Command call = *command;
    call.label = call.label ?: str_c(run, spawn_masked_argv(run, command));
    call.argv =
        ARGV(run, command->argv.items[0], "-o", text_format(run, "Dir::Bin::Methods::http=%s", gate.script),
             "-o", text_format(run, "Dir::Bin::Methods::https=%s", gate.script));
    for (size_t i = 1; i < command->argv.count; i++)
        vec_push(run, &call.argv, command->argv.items[i]);
    return spawn_run(run, &call, ret_result);
}
