#include "state/requests/history.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"
#include "state/cells.h"
#include "state/lock.h"
#include "state/requests/timings_file.h"
#include "state/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_COLUMNS                                                                                          \
    "number, kind, state, started, finished, classes, manifest, config_uuid, reason, origin, request,"       \
    " unchanged, changed, failed, skipped, boot_id, undone_run, hieradata, inputs, log_loss, signer, site"

/* A waiver takes a number and leaves no log, so the logs of lost runs may have gaps between them. */
#define LOST_RUNS_GAP_MAX 8
/* A timer's run that changed nothing is kept while it is among so many latest runs. */
#define IDLE_RUNS_MAX 100

/* As they are stored. */
static const char *const kind_names[] = {
    [RUN_KIND_APPLY] = "apply",       [RUN_KIND_HEALTH] = "health",     [RUN_KIND_REPAIR] = "repair",
    [RUN_KIND_CONVERGE] = "converge", [RUN_KIND_ROLLBACK] = "rollback", [RUN_KIND_WAIVER] = "waiver"};

const char *run_kind_name(RunKind kind)
{
    return kind_names[kind];
}

RunKind run_kind_from_name(Str name)
{
    RunKind kind = RUN_KIND_APPLY;
    while (kind < RUN_KIND_WAIVER && !str_is(name, kind_names[kind]))
        kind++;
    return kind;
}

const char *run_state_name(RunState state)
{
    static const char *const names[] = {"running", "applied", "failed", "waived"};
    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

static const char *log_path(Run *run, const State *state, int64_t number)
{
    return path_join(run, state_config(state)->paths.log, text_format(run, "run-%" PRId64 ".log", number));
}

static RunRecord read_record(Run *run, const State *state, const Cell *row)
{
    return (RunRecord){
        .number = row[0].integer,
        .kind = run_kind_from_name(row[1].text),
        .state = (RunState)row[2].integer,
        .started_ms = row[3].integer,
        .finished_ms = row[4].integer,
        .classes = cells_split(run, row[5].text),
        .manifest = row[6].text.ptr,
        .config_uuid = row[7].text.ptr,
        .reason = row[8].text.ptr,
        .origin = origin_unpack(run, row[9].text),
        .request = row[10].integer,
        .counts = {.unchanged = row[11].integer,
                   .changed = row[12].integer,
                   .failed = row[13].integer,
                   .skipped = row[14].integer},
        .boot_id = str_c(run, row[15].text),
        .undone_run = row[16].integer,
        .hieradata = str_c(run, row[17].text),
        .inputs = row[18].text.ptr,
        .log_loss = row[19].text.ptr,
        .signer = row[20].text.ptr,
        .site = row[21].text.ptr,
        .log_path = log_path(run, state, row[0].integer),
    };
}

int history_get(Run *run, State *state, int64_t number, RunRecord *ret_record)
{
    const Cell *row;
    int found = state_query_row(run, state, &row,
                                "SELECT " RUN_COLUMNS " FROM runs"
                                " WHERE number = iif(?1, ?1,"
                                " (SELECT number FROM runs WHERE state != ?2 ORDER BY number DESC LIMIT 1))",
                                SQL_INT(number), SQL_INT(RUN_WAIVED));
    if (found > 0)
        *ret_record = read_record(run, state, row);
    return found;
}

int history_get_last_asked(Run *run, State *state, RunRecord *ret_record)
{
    const Cell *row;
    int found = state_query_row(
        run, state, &row,
        "SELECT " RUN_COLUMNS " FROM runs"
        " WHERE number = (SELECT number FROM runs WHERE kind NOT IN (?, ?, ?) ORDER BY number DESC LIMIT 1)",
        SQL_TEXT(run_kind_name(RUN_KIND_REPAIR)), SQL_TEXT(run_kind_name(RUN_KIND_CONVERGE)),
        SQL_TEXT(run_kind_name(RUN_KIND_WAIVER)));
    if (found > 0)
        *ret_record = read_record(run, state, row);
    return found;
}

int history_list(Run *run, State *state, int64_t count, RunRecords *ret_records)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT " RUN_COLUMNS " FROM runs ORDER BY number DESC LIMIT ?",
                    SQL_INT(count)));
    RunRecords records = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &records, read_record(run, state, *row));
    *ret_records = records;
    return 0;
}

int history_steps(Run *run, State *state, int64_t number, StepResults *ret_steps)
{
    Rows rows;
    TRY(state_query(
        run, state, &rows,
        "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),"
        " json_extract(value, '$[3]') FROM runs, json_each(steps) WHERE number = ?",
        SQL_INT(number)));
    StepResults steps = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &steps,
                 (StepResult){.label = (*row)[0].text,
                              .failed = (*row)[1].integer,
                              .detail = (*row)[2].text,
                              .output = (*row)[3].text});
    *ret_steps = steps;
    return 0;
}

bool history_has_log(const RunRecord *record)
{
    return record->state != RUN_WAIVED && (!record->log_loss || io_exists(record->log_path));
}

Str history_log_ending(Run *run, const RunRecord *record)
{
    Buf out = {.run = run};
    if (record->log_loss)
        buf_printf(&out, "The log of run %" PRId64 " is incomplete: %s\n", record->number, record->log_loss);
    if (record->signer)
        buf_printf(&out, "The request of run %" PRId64 " was signed by %s\n", record->number,
                   log_clean(run, str_from(record->signer)).ptr);
    if (record->reason)
        buf_printf(&out, "Run %" PRId64 " %s: %s\n", record->number, run_state_name(record->state),
                   log_clean(run, str_from(record->reason)).ptr);
    return buf_str(&out);
}

/* Where there are too many, failures are kept before changes. */
static Str steps_text(Run *run, const RunSummary *end)
{
    size_t failures = 0;
    FOR_EACH (step, &end->steps)
        failures += step->failed;
    size_t changes_left = HISTORY_STEPS_MAX - MIN_OF(failures, HISTORY_STEPS_MAX), outputs = 0;

    json_auto_t *steps = json_array();
    FOR_EACH (step, &end->steps) {
        if (json_array_size(steps) == HISTORY_STEPS_MAX || (!step->failed && changes_left == 0))
            continue;
        changes_left -= !step->failed;
        bool keeps_output = step->output.len && outputs++ < HISTORY_OUTPUTS_MAX;
        json_array_append_new(
            steps, json_pack("[s?, i, s?, o*]", cells_free_text(run, step->label), step->failed,
                             cells_free_text(run, step->detail),
                             keeps_output ? json_from_str(run, log_mask(run, step->output)) : NULL));
    }
    return json_to_str(run, steps, JSON_COMPACT);
}

int history_add(Run *run, State *state, RunRecord *record)
{
    TRY(state_execute(
        run, state,
        "INSERT INTO runs (kind, state, started, classes, manifest, config_uuid, hieradata, origin,"
        " request, boot_id, undone_run, signer, site) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, "
        "?)",
        SQL_TEXT(run_kind_name(record->kind)), SQL_INT(RUN_RUNNING), SQL_INT(clock_wall_ms()),
        SQL_STR(cells_join(run, &record->classes)), SQL_TEXT(record->manifest), SQL_TEXT(record->config_uuid),
        SQL_TEXT(origin_text(run, record->origin)), SQL_BLOB(origin_pack(run, record->origin)),
        SQL_INT(record->request), SQL_TEXT(record->boot_id), SQL_INT(record->undone_run),
        SQL_TEXT(record->signer), SQL_TEXT(record->site)));
    TRY(history_get(run, state, state_inserted_number(state), record));
    return 0;
}

int history_open_log(Run *run, const State *state, const RunRecord *record)
{
    TRY(lock_make_private_folder(run, state_config(state)->paths.log));
    /* A database that was removed may have had a run of this number. */
    unlink(record->log_path);
    timings_file_remove(run, state_config(state), record->number);
    int fd = open(record->log_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    /* The run goes on as it does when the disk fills later: each write fails, and that is told of. */
    if (fd < 0 && (errno == ENOSPC || errno == EDQUOT)) {
        log_warning(run, "cannot create the log '%s': %s", record->log_path, strerror(errno));
        fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    }
    return fd < 0 ? error_errno(run, errno, "cannot create the log '%s'", record->log_path) : fd;
}

int history_close(Run *run, State *state, int64_t number, const RunSummary *end)
{
    TRY(state_execute(run, state,
                      "UPDATE runs SET state = ?, finished = ?, reason = ?, unchanged = ?, changed = ?,"
                      " failed = ?, skipped = ?, steps = ?, inputs = ?, log_loss = ? WHERE number = ?",
                      SQL_INT(end->failure.len ? RUN_FAILED : RUN_SUCCEEDED), SQL_INT(clock_wall_ms()),
                      SQL_TEXT(cells_free_text(run, end->failure)), SQL_INT(end->counts.unchanged),
                      SQL_INT(end->counts.changed), SQL_INT(end->counts.failed), SQL_INT(end->counts.skipped),
                      SQL_STR(steps_text(run, end)), SQL_TEXT(end->inputs), SQL_TEXT(end->log_loss),
                      SQL_INT(number)));
    return 0;
}

static int drop_runs(Run *run, State *state, const Rows *numbers)
{
    FOR_EACH (row, numbers) {
        TRY(state_execute(run, state, "DELETE FROM runs WHERE number = ?", **row));
        unlink(log_path(run, state, (*row)->integer));
        timings_file_remove(run, state_config(state), (*row)->integer);
    }
    return 0;
}

/* A timer's runs that had nothing to do go early, so that they push out no others. The run
 * of a request that has not ended stays: the request gets its outcome from it. */
int history_drop_oldest(Run *run, State *state, int64_t latest)
{
    if (latest <= MIN_OF(IDLE_RUNS_MAX, state_config(state)->history.runs))
        return 0;
    /* A run's row may fill pages, so a search of the table would read most of the database. This index is no
     * part of the format: any release keeps it up, and a young host needs none. */
    TRY(state_execute(run, state,
                      "CREATE INDEX IF NOT EXISTS runs_in_brief ON runs (number, kind, state, changed)"));
    Rows dropped;
    if (state_config(state)->converge.count) {
        TRY(state_query(run, state, &dropped,
                        "SELECT number FROM runs INDEXED BY runs_in_brief"
                        " WHERE number <= ? AND kind = ? AND state = ? AND changed = 0",
                        SQL_INT(latest - IDLE_RUNS_MAX), SQL_TEXT(run_kind_name(RUN_KIND_CONVERGE)),
                        SQL_INT(RUN_SUCCEEDED)));
        TRY(drop_runs(run, state, &dropped));
    }
    TRY(state_query(run, state, &dropped,
                    "SELECT number FROM runs WHERE number <= ?1 - ?2"
                    " AND number <= (SELECT number FROM runs INDEXED BY runs_in_brief"
                    " ORDER BY number DESC LIMIT 1 OFFSET ?2)"
                    " AND number NOT IN (SELECT ifnull(run, 0) FROM requests WHERE state < 2)",
                    SQL_INT(latest), SQL_INT(state_config(state)->history.runs)));
    return drop_runs(run, state, &dropped);
}

int history_note_waiver(Run *run, State *state, Str class_name, Str reason, const char *signer)
{
    TRY(state_execute(run, state,
                      "INSERT INTO runs (kind, state, started, finished, classes, reason, signer)"
                      " VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6)",
                      SQL_TEXT(run_kind_name(RUN_KIND_WAIVER)), SQL_INT(RUN_WAIVED), SQL_INT(clock_wall_ms()),
                      SQL_STR(class_name), SQL_TEXT(cells_free_text(run, reason)), SQL_TEXT(signer)));
    return 0;
}

/* A run makes its log before its line is committed, and writes to it only afterwards. An older one is of a
 * database that was removed. */
static bool has_log_since(Run *run, const State *state, int64_t number, int64_t beginning_ms)
{
    struct stat status;
    return stat(log_path(run, state, number), &status) == 0 && status.st_size > 0 &&
           status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 >= beginning_ms;
}

int64_t history_find_lost(Run *run, State *state)
{
    const Cell *row;
    TRY(state_query_row(run, state, &row,
                        "SELECT ifnull(max(number), 0), (SELECT CAST(value AS INTEGER) FROM settings"
                        " WHERE name = '" SCHEMA_BEGINNING "') FROM runs"));
    for (int64_t number = row[0].integer + 1; number <= row[0].integer + LOST_RUNS_GAP_MAX; number++)
        if (has_log_since(run, state, number, row[1].integer))
            return number;
    return 0;
}

int history_note_lost(Run *run, State *state, int64_t number)
{
    TRY(state_execute(
        run, state,
        "INSERT INTO runs (number, kind, state, started, finished, reason) VALUES (?1, ?2, ?3, ?4, ?4,"
        " 'the state database has lost the record of this run')",
        SQL_INT(number), SQL_TEXT(run_kind_name(RUN_KIND_APPLY)), SQL_INT(RUN_FAILED),
        SQL_INT(clock_wall_ms())));
    return 0;
}
