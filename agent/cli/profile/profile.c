/* `agent profile`. Like `agent log`, it reads the database, so it needs the agent's own user. */
#include "cli/profile/views.h"
#include "cli/runs.h"
#include "state/lock.h"
#include "state/requests/timings_file.h"

#include <inttypes.h>

#define ROWS_SHOWN 10

static const Option profile_options[] = {
    {"limit", 'n', .value = "COUNT", .help = "Show so many rows of each list; 10 by default."},
    {0},
};

/* A run stores its timings after its end is on record, and before it gives up the lock. */
static int is_under_way(Run *run, State *state, const RunRecord *record)
{
    RunRecord latest;
    int found = history_get(run, state, 0, &latest);
    if (found <= 0 || record->state == RUN_RUNNING)
        return found;
    return latest.number == record->number && lock_holder(run, state_config(state), LOCK_RUN) != 0;
}

static int read_timings(Run *run, State *state, const RunRecord *record, Timings *ret_timings)
{
    if (record->state == RUN_WAIVED)
        return error_set(run, NO_POS, "it is a waiver, and nothing was run");
    int may_come = is_under_way(run, state, record);
    TRY(may_come);
    int found = timings_file_read(run, state_config(state), record->number, ret_timings);
    if (found > 0)
        return 0;
    if (may_come)
        return error_set(run, NO_POS, "it is still running; 'agent runs' lists the runs before it");
    TRY(found);
    if (record->state == RUN_FAILED)
        return error_set(run, NO_POS,
                         "it was killed, an older release made it, or they could not be written; its reason "
                         "is: %s",
                         record->reason ?: "unknown");
    return error_set(run, NO_POS, "an older release made it, or they could not be written");
}

static int profile_main(Run *run, const Args *args)
{
    int64_t limit = ROWS_SHOWN;
    if (!args_integer(run, args, "limit", 1, INT32_MAX, &limit))
        return EXIT_USAGE;
    if (args_flag(args, "limit") && args_flag(args, "json"))
        return args_refuse(run, args,
                           "--limit and --json exclude each other: a trace holds all that was kept");
    State *state;
    RunRecord record;
    int status = runs_find_named(run, args, &state, &record);
    if (status != EXIT_OK)
        return status;
    Timings timings;
    if (read_timings(run, state, &record, &timings) < 0)
        return error_wrap(run, NO_POS, "run %" PRId64 " has no timings", record.number);
    if (args_flag(args, "json"))
        return profile_print_trace(run, &record, &timings);
    return cli_print(run, "%s", profile_tables(run, &record, &timings, (size_t)limit).ptr);
}

static const CliCommand profile_command = {
    .name = "profile",
    .synopsis = "[RUN]",
    .summary =
        "Show where a run's time went; of the latest by default. With --json, as a trace for Perfetto.",
    .options = {profile_options},
    .operands_max = 1,
    .reports = true,
    .main = profile_main,
};
REGISTER(commands, profile_command);
