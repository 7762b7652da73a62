#include "types/service/processes.h"

#include "base/clock.h"
#include "base/path.h"
#include "lang/regex.h"
#include "types/command.h"
#include "types/params.h"
#include "types/service/patience.h"

#include <unistd.h>

/* `ps -ef` has the columns UID, PID, PPID, C, STIME, TTY, TIME and CMD. */
#define COLUMNS_BETWEEN_PARENT_AND_COMMAND 4

typedef struct Process {
    Str line, pid, parent;
    Str program; /* The first word of its command line. */
} Process;

Str processes_pattern(Run *run, const Resource *resource)
{
    if (param_is_set(resource, "pattern"))
        return param_str(run, resource, "pattern");
    return param_str(run, resource, param_is_set(resource, "binary") ? "binary" : "name");
}

/* By pid. */
static int read_table(Run *run, const Step *step, Map *ret_table)
{
    Str text, line;
    TRY(step_run_tool(run, step, ARGV(run, "ps", "-ef"), &text));
    *ret_table = (Map){0};
    str_next_line(&text, &line);
    while (str_next_line(&text, &line)) {
        Process *process = NEW(run, Process);
        Str fields = process->line = line, user;
        if (!str_next_word(&fields, &user) || !str_next_word(&fields, &process->pid) ||
            !str_next_word(&fields, &process->parent) || str_ends_with(line, STR("<defunct>")))
            continue;
        for (int i = 0; i <= COLUMNS_BETWEEN_PARENT_AND_COMMAND; i++)
            str_next_word(&fields, &process->program);
        map_set(run, ret_table, process->pid, process);
    }
    return 0;
}

/* The table is not read in one instant, so its parents may form a ring. */
static bool is_at_or_below(const Map *table, Str pid, Str ancestor)
{
    for (size_t i = 0; i <= table->count; i++) {
        if (str_equal(pid, ancestor))
            return true;
        const Process *process = map_get(table, pid);
        if (!process)
            break;
        pid = process->parent;
    }
    return false;
}

static Str executable_of(Run *run, Str pid)
{
    Str text = path_link_target(run, text_format(run, "/proc/%.*s/exe", STR_ARG(pid)));
    return str_copy(run, str_slice(text, 0, str_find(text, STR(" (deleted)"))));
}

/* The daemon, its listeners, and a client that waits for this run. */
static bool is_the_agents(Run *run, Str executable)
{
    return executable.len && (str_equal(executable, executable_of(run, STR("self"))) ||
                              str_is(executable, path_beside_program(run, "agent-listener")) ||
                              str_is(executable, path_beside_program(run, "agent-messenger")));
}

/* 1 if any process matches, with those that may be signalled. An ancestor's arguments may be the agent's own,
 * as sudo's are. So it counts only if its program matches, as that of sshd or cron does. */
static int find_matches(Run *run, const Step *step, StrList *ret_pids)
{
    Map table;
    TRY(read_table(run, step, &table));
    Str pattern = processes_pattern(run, step->resource), self = str_format(run, "%d", getpid());
    bool has_any = false;
    *ret_pids = (StrList){0};
    FOR_EACH (entry, &table) {
        const Process *process = entry->value;
        int matches = regex_matches(run, pattern, process->line, NULL);
        TRY(matches);
        if (!matches || is_at_or_below(&table, process->pid, self))
            continue;
        Str executable = executable_of(run, process->pid);
        if (is_the_agents(run, executable))
            continue;
        if (!is_at_or_below(&table, self, process->pid)) {
            vec_push(run, ret_pids, process->pid);
        } else {
            TRY(matches = regex_matches(run, pattern, process->program, NULL));
            TRY(matches = matches ?: regex_matches(run, pattern, executable, NULL));
        }
        has_any |= matches;
    }
    return has_any;
}

int processes_match(Run *run, const Step *step)
{
    StrList pids;
    return find_matches(run, step, &pids);
}

/* A process may fork while it ends, so each round signals the matches that are new. */
int processes_end(Run *run, const Step *step, int64_t patience_ms)
{
    Map signalled = {0};
    const Error *refusal = NULL;
    Patience patience = patience_begin(patience_ms);
    do {
        StrList pids;
        int found = find_matches(run, step, &pids);
        TRY(found);
        if (pids.count == 0)
            return !found;
        TextList argv = ARGV(run, "kill");
        FOR_EACH (pid, &pids) {
            if (!map_has(&signalled, *pid))
                vec_push(run, &argv, str_c(run, *pid));
            map_set(run, &signalled, *pid, NULL);
        }
        /* It also fails for a worker that has just ended with its master. */
        if (argv.count > 1 && step_run_tool(run, step, argv, NULL) < 0)
            refusal = error_take(run);
    } while (patience_pause(&patience));
    run->error = refusal;
    return refusal ? -1 : 0;
}
