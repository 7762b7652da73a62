/* `agent runs` and `agent log`. They read the database, so they need the agent's own user. */
#include "cli/runs.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "cli/asking.h"
#include "daemon/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define RUNS_SHOWN 20
#define LOG_JSON_SIZE_MAX (256 * MIB)

static const Option runs_options[] = {
    {"last", 'n', .value = "COUNT", .help = "Show so many runs; 20 by default, and all of them with --json."},
    {0},
};

/* Like `agent apply`, and unlike `agent status`, these mean the caller's own history. */
static int open_history(Run *run, const Args *args, State **ret_state)
{
    const Config *config;
    TRY(config_load(run, args_text(args, "config"), CONFIG_FOR_CALLER, &config));
    int found = state_open_existing(run, config, STATE_TO_READ, ret_state);
    if (found > 0)
        report_prepare(run, *ret_state);
    return found;
}

static int report_with_steps(Run *run, State *state, const RunRecord *record, json_t **ret_report)
{
    StepResults steps;
    TRY(history_steps(run, state, record->number, &steps));
    json_t *report = report_run(run, record), *list = json_array();
    FOR_EACH (step, &steps)
        json_array_append_new(list, json_pack("{s:o, s:s, s:o*}", "step", json_from_str(run, step->label),
                                              "status", step->failed ? "failed" : "changed", "reason",
                                              step->detail.len ? json_from_str(run, step->detail) : NULL));
    json_object_set_new(report, "steps", list);
    *ret_report = report;
    return 0;
}

static int print_as_json(Run *run, State *state, const RunRecords *records)
{
    json_auto_t *list = json_array();
    FOR_EACH (record, records) {
        json_t *report;
        TRY(report_with_steps(run, state, record, &report));
        json_array_append_new(list, report);
    }
    return json_print(run, list);
}

Str runs_subject(Run *run, const RunRecord *record)
{
    Str what =
        record->classes.count ? str_join(run, &record->classes, STR(", ")) : str_from(record->manifest);
    return record->kind == RUN_KIND_APPLY
               ? what
               : str_format(run, "%s: %.*s", run_kind_name(record->kind), STR_ARG(what));
}

static int print_row(Run *run, const RunRecord *record)
{
    int64_t duration = MAX_OF(record->finished_ms - record->started_ms, 0);
    TRY(cli_print(run, "%5" PRId64 "  %s  %-7s  %10s  %7s  %7" PRId64 "  %s\n", record->number,
                  clock_text(run, record->started_ms), run_state_name(record->state),
                  record->finished_ms ? clock_duration_text(run, duration) : "-",
                  record->request ? text_format(run, "%" PRId64, record->request) : "-",
                  record->counts.changed, log_clean(run, runs_subject(run, record)).ptr));
    if (record->signer)
        TRY(cli_print(run, "       signed by %s\n", log_clean(run, str_from(record->signer)).ptr));
    return record->reason ? cli_print(run, "       %s\n", log_clean(run, str_from(record->reason)).ptr) : 0;
}

static int runs_main(Run *run, const Args *args)
{
    int64_t count = args_flag(args, "json") ? INT64_MAX : RUNS_SHOWN;
    if (!args_integer(run, args, "last", 1, INT32_MAX, &count))
        return EXIT_USAGE;
    State *state = NULL;
    RunRecords records = {0};
    TRY(open_history(run, args, &state));
    if (state)
        TRY(history_list(run, state, count, &records));
    if (args_flag(args, "json"))
        return print_as_json(run, state, &records);
    if (records.count == 0)
        return cli_print(run, "No runs yet\n");

    TRY(cli_print(run, "%5s  %-20s  %-7s  %10s  %7s  %7s  %s\n", "RUN", "STARTED", "STATE", "TOOK", "REQUEST",
                  "CHANGED", "WHAT"));
    FOR_EACH (record, &records)
        TRY(print_row(run, record));
    return EXIT_OK;
}

static int copy_log(Run *run, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char bytes[64 * KIB];
    ssize_t count = -1;
    while (fd >= 0 && (count = read(fd, bytes, sizeof bytes)) > 0)
        if (io_write_all(run, STDOUT_FILENO, (Str){bytes, (size_t)count}) < 0)
            return run->error->errnum == EPIPE ? 0 : error_wrap(run, NO_POS, "cannot print the log");
    return count < 0 ? error_errno(run, errno, "cannot read '%s'", path) : 0;
}

static int print_log_as_json(Run *run, State *state, const RunRecord *record)
{
    json_auto_t *report = NULL;
    Str text = {0};
    if (history_has_log(record))
        TRY(io_read_file(run, record->log_path, LOG_JSON_SIZE_MAX, &text));
    TRY(report_with_steps(run, state, record, &report));
    json_object_set_new(report, "log", json_from_str(run, text));
    return json_print(run, report);
}

int runs_find_named(Run *run, const Args *args, State **ret_state, RunRecord *ret_record)
{
    int64_t number = 0;
    const char *given = args->operands.count ? args->operands.items[0] : NULL;
    if (given && (!str_to_int(str_from(given), 10, &number) || number <= 0)) {
        args_refuse(run, args, "'%s' is not the number of a run", given);
        return EXIT_USAGE;
    }
    State *state = NULL;
    int found = open_history(run, args, &state);
    if (found > 0)
        found = history_get(run, state, number, ret_record);
    TRY(found);
    if (!found)
        return given ? error_set(run, NO_POS, "there is no run %s in the history; see 'agent runs'", given)
                     : error_set(run, NO_POS, "there has been no run yet");
    *ret_state = state;
    return EXIT_OK;
}

static int log_main(Run *run, const Args *args)
{
    State *state = NULL;
    RunRecord record = {0};
    int status = runs_find_named(run, args, &state, &record);
    if (status != EXIT_OK)
        return status;
    if (args_flag(args, "json"))
        return print_log_as_json(run, state, &record);
    if (history_has_log(&record))
        TRY(copy_log(run, record.log_path));
    return cli_print(run, "%s", history_log_ending(run, &record).ptr);
}

static const CliCommand runs_command = {
    .name = "runs",
    .synopsis = "",
    .summary = "List the latest runs, newest first.",
    .options = {runs_options},
    .reports = true,
    .main = runs_main,
};
REGISTER(commands, runs_command);

static const CliCommand log_command = {
    .name = "log",
    .synopsis = "[RUN]",
    .summary = "Print the log of a run; of the latest by default.",
    .operands_max = 1,
    .reports = true,
    .main = log_main,
};
REGISTER(commands, log_command);
