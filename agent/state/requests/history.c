#include "state/requests/history.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/path.h"
#include "request/identifiers.h"
#include "request/origin.h"
#include "state/cells.h"
#include "state/lock.h"
#include "state/requests/owed_classes.h"
#include "state/requests/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define RUN_COLUMNS                                                                                          \
    "number, kind, state, started, finished, classes, manifest, config_uuid, reason, hieradata, request,"    \
    " unchanged, changed, failed, skipped, boot_id"
#define BOOT_ID_COLUMN 15
#define KIND_APPLY "apply"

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
        .kind = str_c(run, row[1].text),
        .state = (RunState)row[2].integer,
        .started_ms = row[3].integer,
        .finished_ms = row[4].integer,
        .classes = tables_split(run, row[5].text),
        .manifest = row[6].text.ptr,
        .config_uuid = row[7].text.ptr,
        .reason = row[8].text.ptr,
        .hieradata = str_c(run, row[9].text),
        .request = row[10].integer,
        .counts = {row[11].integer, row[12].integer, row[13].integer, row[14].integer},
        .log_path = log_path(run, state, row[0].integer),
    };
}

static int find_row(Run *run, State *state, int64_t number, const Cell **ret_row)
{
    return state_query_row(run, state, ret_row,
                           "SELECT " RUN_COLUMNS " FROM runs"
                           " WHERE number = iif(?1, ?1,"
                           " (SELECT number FROM runs WHERE state != ?2 ORDER BY number DESC LIMIT 1))",
                           SQL_INT(number), SQL_INT(RUN_WAIVED));
}

int history_get(Run *run, State *state, int64_t number, RunRecord *ret_record)
{
    const Cell *row;
    int found = find_row(run, state, number, &row);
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
        "SELECT value ->> 0, value ->> 1, value ->> 2 FROM runs, json_each(steps) WHERE number = ?",
        SQL_INT(number)));
    StepResults steps = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &steps, (StepResult){(*row)[0].text, (*row)[1].integer, (*row)[2].text});
    *ret_steps = steps;
    return 0;
}

/* Where there are too many, failures are kept before changes. */
static Str steps_text(Run *run, const RunEnd *end)
{
    size_t failures = 0;
    FOR_EACH (step, &end->steps)
        failures += step->failed;
    size_t changes_left = HISTORY_STEPS_MAX - MIN_OF(failures, HISTORY_STEPS_MAX);

    json_auto_t *steps = json_array();
    FOR_EACH (step, &end->steps) {
        if (json_array_size(steps) == HISTORY_STEPS_MAX || (!step->failed && changes_left == 0))
            continue;
        changes_left -= !step->failed;
        json_array_append_new(steps, json_pack("[s?, i, s?]", tables_free_text(run, step->label),
                                               step->failed, tables_free_text(run, step->detail)));
    }
    return json_to_str(run, steps, JSON_COMPACT);
}

static int close_run(Run *run, State *state, const Cell *row, const RunEnd *end)
{
    RunRecord record = read_record(run, state, row);
    TRY(state_execute(run, state,
                      "UPDATE runs SET state = ?, finished = ?, reason = ?, unchanged = ?, changed = ?,"
                      " failed = ?, skipped = ?, steps = ? WHERE number = ?",
                      SQL_INT(end->failure.len ? RUN_FAILED : RUN_SUCCEEDED), SQL_INT(clock_wall_ms()),
                      SQL_TEXT(tables_free_text(run, end->failure)), SQL_INT(end->counts.unchanged),
                      SQL_INT(end->counts.changed), SQL_INT(end->counts.failed), SQL_INT(end->counts.skipped),
                      SQL_STR(steps_text(run, end)), SQL_INT(record.number)));
    if (strcmp(record.kind, KIND_APPLY) != 0)
        return 0;
    return owed_run_ends(run, state, &record, str_c(run, row[BOOT_ID_COLUMN].text), end);
}

/* Only a run that holds the lock is open, and each closes those before it. So only the last can be. */
static int find_open_row(Run *run, State *state, const Cell **ret_row)
{
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row,
                        "SELECT " RUN_COLUMNS " FROM runs WHERE state != ? ORDER BY number DESC LIMIT 1",
                        SQL_INT(RUN_WAIVED)));
    if (!row || row[2].integer != RUN_RUNNING)
        return 0;
    *ret_row = row;
    return 1;
}

int history_recover(Run *run, State *state, bool caller_has_lock, const char *cause)
{
    const Cell *row = NULL;
    int found = find_open_row(run, state, &row);
    if (found <= 0)
        return found;

    /* Looked at again within the transaction, where the run cannot end meanwhile. */
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    found = find_open_row(run, state, &row);
    if (found <= 0)
        return found;
    /* If whoever has the lock is not that run, it will close that run itself. */
    if (!caller_has_lock && lock_holder(run, state_config(state), LOCK_RUN))
        return 0;
    RunEnd end = {.failure = str_format(run, "the run was cut short: %s",
                                        cause ? cause : "its process was killed, or the host went down")};
    TRY(close_run(run, state, row, &end));
    return state_commit(run, &transaction);
}

static int open_log(Run *run, const State *state, int64_t number)
{
    const char *path = log_path(run, state, number);
    TRY(lock_make_private_folder(run, state_config(state)->paths.log));
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(run, errno, "cannot create the log '%s'", path) : fd;
}

static int claim_request(Run *run, State *state, const RunRecord *record)
{
    int claimed = state_execute(
        run, state, "UPDATE requests SET state = ?, run = ? WHERE number = ? AND state = ?",
        SQL_INT(REQUEST_RUNNING), SQL_INT(record->number), SQL_INT(record->request), SQL_INT(REQUEST_QUEUED));
    TRY(claimed);
    if (!claimed)
        return error_set(run, NO_POS, "request %" PRId64 " has had its run", record->request);
    return owed_run_begins(run, state, record);
}

int history_begin(Run *run, State *state, const RunStart *start, int64_t *ret_number, int *ret_log_fd)
{
    const char *boot_id = start->boot_id, *hieradata = origin_of(run, state_config(state), start->site);
    if (start->config_uuid && !name_is_identifier(str_from(start->config_uuid)))
        return error_set(run, NO_POS, "'%s' is not a config uuid, which has only letters, digits and hyphens",
                         start->config_uuid);
    if (!boot_id)
        TRY(owed_boot_id(run, &boot_id));

    /* A request must not run a second time after a power cut. */
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, start->request || start->config_uuid ? STATE_DURABLE : STATE_LAZY,
                    &transaction));
    TRY(history_recover(run, state, true, NULL));
    if (start->config_uuid && !start->request)
        TRY(owed_add(run, state,
                     &(Demand){start->classes, hieradata, .config_uuid = start->config_uuid,
                               .manifest = start->manifest}));

    const Cell *row;
    TRY(state_query_row(run, state, &row,
                        "INSERT INTO runs (kind, state, started, classes, manifest, config_uuid, hieradata,"
                        " request, boot_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING " RUN_COLUMNS,
                        SQL_TEXT(start->kind ? start->kind : KIND_APPLY), SQL_INT(RUN_RUNNING),
                        SQL_INT(clock_wall_ms()), SQL_STR(tables_join(run, &start->classes)),
                        SQL_TEXT(start->manifest), SQL_TEXT(start->config_uuid), SQL_TEXT(hieradata),
                        SQL_INT(start->request), SQL_TEXT(boot_id)));
    RunRecord record = read_record(run, state, row);
    if (start->request)
        TRY(claim_request(run, state, &record));

    AUTO_CLOSE int log_fd = open_log(run, state, record.number);
    TRY(log_fd);
    TRY(state_commit(run, &transaction));
    *ret_number = record.number;
    *ret_log_fd = fd_take(&log_fd);
    return 0;
}

/* The run of a request that has not ended stays: the request gets its outcome from it. */
static int drop_oldest(Run *run, State *state, int64_t latest)
{
    Rows dropped;
    TRY(state_query(run, state, &dropped,
                    "DELETE FROM runs WHERE number <= ? AND number NOT IN"
                    " (SELECT ifnull(run, 0) FROM requests WHERE state < 2) RETURNING number",
                    SQL_INT(latest - state_config(state)->history.runs)));
    FOR_EACH (row, &dropped)
        unlink(log_path(run, state, (*row)->integer));
    return 0;
}

int history_finish(Run *run, State *state, int64_t number, const RunEnd *end)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    const Cell *row = NULL;
    TRY(find_row(run, state, number, &row));
    if (!row || row[2].integer != RUN_RUNNING)
        return error_set(run, NO_POS, "run %" PRId64 " is no longer open in the history", number);
    TRY(close_run(run, state, row, end));
    TRY(drop_oldest(run, state, number));
    return state_commit(run, &transaction);
}

int history_note_waiver(Run *run, State *state, Str class_name, Str reason)
{
    TRY(state_execute(run, state,
                      "INSERT INTO runs (kind, state, started, finished, classes, reason)"
                      " VALUES ('waiver', ?1, ?2, ?2, ?3, ?4)",
                      SQL_INT(RUN_WAIVED), SQL_INT(clock_wall_ms()), SQL_STR(class_name),
                      SQL_TEXT(tables_free_text(run, reason))));
    return 0;
}
