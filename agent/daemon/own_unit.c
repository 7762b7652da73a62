#include "daemon/own_unit.h"
#include "base/io.h"
#include "base/log.h"
#include "sys/interrupt.h"
#include "sys/proc.h"
#include "sys/process/tree.h"
#include "sys/spawn.h"

#include <poll.h>
#include <signal.h>

#define SYSTEMCTL_TIMEOUT_MS 60000
#define RESTART_LOOK_INTERVAL_MS 50
#define RESTART_LOOKS_MAX 2000
#define PROC_FILE_SIZE_MAX (1 * MIB)

/* A stop of any unit in these properties stops this one. */
#define STOPPED_WITH "--property=Id,Requires,Requisite,BindsTo,PartOf"

static const char *const stopping_verbs[] = {
    "stop",         "restart", "try-restart", "reload-or-restart", "try-reload-or-restart", "condrestart",
    "force-reload", "disable", "mask",
};

/* A line is "0::/system.slice/a.service", or with the first version of control groups
 * "1:name=systemd:/system.slice/a.service". */
static int find_unit(Run *run, const char **ret_unit)
{
    Str groups, line;
    TRY(io_read_file(run, "/proc/self/cgroup", PROC_FILE_SIZE_MAX, &groups));
    while (str_next_line(&groups, &line)) {
        if ((str_starts_with(line, STR("0::")) || str_contains(line, STR(":name=systemd:"))) &&
            str_ends_with(line, STR(".service"))) {
            *ret_unit = str_c(run, str_skip(line, str_find_last(line, STR("/")) + 1));
            return 0;
        }
    }
    return error_set(run, NO_POS, "/proc/self/cgroup names no service");
}

/* Gives the words that it prints. */
static int systemctl(Run *run, TextList argv, StrList *ret_words)
{
    Command command = {.argv = argv,
                       .environment = ARGV(run, "PATH=" SPAWN_SYSTEM_PATH),
                       .empty_environment = true,
                       .timeout_ms = SYSTEMCTL_TIMEOUT_MS,
                       .capture = CAPTURE_STDOUT};
    CommandResult result;
    TRY(spawn_check(run, &command, &result));
    *ret_words = (StrList){0};
    for (Str word; str_next_word(&result.data, &word);)
        vec_push(run, ret_words, word);
    return 0;
}

/* "stop", "restart" and so on; empty if it has no job. A restart turns into a start once the unit is down. */
static int find_job(Run *run, const char *unit, Str *ret_type)
{
    StrList words;
    TRY(systemctl(run, ARGV(run, "systemctl", "list-jobs", "--no-legend", "--full"), &words));
    *ret_type = STR("");
    for (size_t i = 0; i + 1 < words.count; i++)
        if (str_is(words.items[i], unit))
            *ret_type = words.items[i + 1];
    return 0;
}

static bool is_stopping_verb(Str word)
{
    for (size_t i = 0; i < COUNT_OF(stopping_verbs); i++)
        if (str_is(word, stopping_verbs[i]))
            return true;
    return false;
}

/* systemd resolves aliases and patterns. A word that it refuses, such as an option's value, names nothing. */
static bool names_any(Run *run, Str word, const StrList *units)
{
    StrList ids = {0};
    if (!word.len || word.ptr[0] == '-')
        return false;
    if (systemctl(run, ARGV(run, "systemctl", "show", "--property=Id", "--value", str_c(run, word)), &ids) <
        0)
        error_take(run);
    FOR_EACH (id, &ids)
        if (str_list_has(units, *id))
            return true;
    return false;
}

/* Whether the process is a systemctl that stops one of these units. */
static bool stops_any(Run *run, pid_t pid, const StrList *units)
{
    StrList words = str_split(run, proc_read(run, pid, "cmdline"), STR("\0"));
    if (!words.count ||
        !(str_is(words.items[0], "systemctl") || str_ends_with(words.items[0], STR("/systemctl"))))
        return false;
    bool stops = false;
    FOR_EACH (word, &words) {
        if (str_is(*word, "isolate") || (stops && names_any(run, *word, units)))
            return true;
        stops |= is_stopping_verb(*word);
    }
    return false;
}

/* Sets *waiter if a systemctl of the run waits for the unit to stop. */
static int find_waiter(Run *run, const char *unit, pid_t run_pid, pid_t *waiter)
{
    StrList units;
    TRY(systemctl(run, ARGV(run, "systemctl", "show", STOPPED_WITH, "--value", "--", unit), &units));
    PidList below = tree_list(run, run_pid);
    FOR_EACH (pid, &below)
        if (stops_any(run, *pid, &units))
            *waiter = *pid;
    return 0;
}

/* Each of a few queued requests may restart the agent, which systemd would take for a crash loop. */
static int forget_starts(Run *run, const char *unit)
{
    StrList sockets;
    TRY(systemctl(run, ARGV(run, "systemctl", "show", "--property=TriggeredBy", "--value", "--", unit),
                  &sockets));
    TextList argv = ARGV(run, "systemctl", "reset-failed", "--", unit);
    FOR_EACH (socket, &sockets)
        vec_push(run, &argv, str_c(run, *socket));
    return systemctl(run, argv, &(StrList){0});
}

int own_unit_explain_stop(Run *run, pid_t daemon, pid_t run_pid, const char *obstacle, StopKind *ret_kind)
{
    const char *unit = NULL;
    StrList properties;
    Str job;
    *ret_kind = STOP_PLAIN;
    TRY(find_unit(run, &unit));
    TRY(systemctl(run, ARGV(run, "systemctl", "show", "--property=MainPID,KillMode", "--", unit),
                  &properties));
    TRY(find_job(run, unit, &job));
    if (!job.len || !str_list_has(&properties, str_format(run, "MainPID=%d", daemon)))
        return 0;

    if (!str_list_has(&properties, STR("KillMode=process")))
        obstacle = "unless that has KillMode=process";
    if (!obstacle && str_is(job, "restart")) {
        *ret_kind = STOP_FOR_RESTART;
        return forget_starts(run, unit);
    }
    pid_t waiter = 0;
    if (run_pid)
        TRY(find_waiter(run, unit, run_pid, &waiter));
    if (waiter && obstacle) {
        kill(waiter, SIGTERM);
        return error_set(run, NO_POS, "a run cannot stop or restart %s %s", unit, obstacle);
    }
    if (!waiter)
        return 0;
    *ret_kind = STOP_BY_RUN;
    return forget_starts(run, unit);
}

int own_unit_check_restart(Run *run)
{
    const char *unit = NULL;
    TRY(find_unit(run, &unit));
    for (int looks = 0; looks < RESTART_LOOKS_MAX; looks++) {
        Str job;
        StrList properties;
        TRY(find_job(run, unit, &job));
        TRY(systemctl(run, ARGV(run, "systemctl", "show", "--property=SubState", "--value", "--", unit),
                      &properties));
        Str state = str_join(run, &properties, STR(""));
        if (str_is(state, "failed") || str_starts_with(state, STR("auto-restart")))
            return error_set(run, NO_POS, "the agent did not start again; see 'journalctl -u %s'", unit);
        /* With Restart=, a start that has failed may have been followed by another since we saw no job. */
        bool is_starting =
            str_is(job, "restart") || str_is(job, "start") || str_starts_with(state, STR("start"));
        if (!is_starting || interrupt_received())
            return 0;
        poll(NULL, 0, RESTART_LOOK_INTERVAL_MS);
    }
    return error_set(run, NO_POS, "the agent has not started again; see 'systemctl status %s'", unit);
}
