/* The database is in WAL mode, and the log is left in place when a connection closes. A durable commit then
 * costs one fdatasync(), and closing costs none. */
#include "state/db.h"
#include "base/io.h"
#include "base/map.h"
#include "base/path.h"
#include "state/lock.h"
#include "state/schema.h"
#include "state/seal.h"
#include "sys/trust.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAL_HEADER_SIZE 32
#define WAL_MAGIC "\x37\x7F\x06"
#define BUSY_TIMEOUT_MS 30000
/* The first process to connect reads the whole log, so it is kept short. */
#define CONNECTION_SETTINGS                                                                                  \
    "PRAGMA wal_autocheckpoint = 100; PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -256;"        \
    "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"

struct State {
    const Config *config;
    const char *path;
    StateUse use;
    sqlite3 *db;
    int depth;      /* Of open transactions. */
    bool is_behind; /* See state_is_behind. */
    bool lazy;      /* The connection does not wait for the disk. */
    bool is_sealed; /* It was so when the change that is under way began, with this seal: */
    Seal seal;
    Run memory;     /* Of the connection. */
    Map statements; /* From SQL to its sqlite3_stmt. */
};

static int refuse_damaged(Run *run, const State *state, const char *cause)
{
    return error_set(run, NO_POS,
                     "the state database '%s' is damaged (%s), and was left as it is; restore it, or move "
                     "'%s*' away to start with no history and no alarms",
                     state->path, cause, state->path);
}

static int fail(Run *run, const State *state)
{
    int code = sqlite3_errcode(state->db), number = sqlite3_system_errno(state->db);
    const char *message = sqlite3_errmsg(state->db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return refuse_damaged(run, state, message);
    if (code == SQLITE_FULL) {
        error_raise(run, (Error){.errnum = ENOSPC}, NO_POS, "cannot use the state database '%s': %s",
                    state->path, message);
        return -1;
    }
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && number)
        return error_errno(run, number, "cannot use the state database '%s': %s", state->path, message);
    return error_set(run, NO_POS, "cannot use the state database '%s': %s", state->path, message);
}

static int run_script(Run *run, State *state, const char *sql)
{
    return sqlite3_exec(state->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(run, state);
}

void state_disconnect(State *state)
{
    FOR_EACH (entry, &state->statements)
        sqlite3_finalize(entry->value);
    sqlite3_close(state->db);
    run_done(&state->memory);
    *state = (State){.config = state->config, .path = state->path, .use = state->use};
}

static void close_state(void *state)
{
    state_disconnect(state);
}

/* SQLite takes an empty file for a new database and deletes its log, and while the log has the first page it
 * does not look at the file's. The file is read through SQLite: closing a descriptor would drop its locks. */
static int check_header(Run *run, State *state)
{
    static const char magic[] = "SQLite format 3";
    char header[sizeof magic] = "";
    sqlite3_file *file = NULL;
    sqlite3_file_control(state->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    int code = file->pMethods->xRead(file, header, sizeof header, 0);
    if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
        return error_set(run, NO_POS, "cannot read '%s': %s", state->path, sqlite3_errstr(code));
    return memcmp(header, magic, sizeof magic) == 0 ? 0 : refuse_damaged(run, state, "it is not a database");
}

/* SQLite passes over a log that it cannot read, and with it the latest changes, such as a raised alarm.
 * It flushes the log's header before it writes more, so no crash leaves a longer log without one. */
static int check_log_header(Run *run, const State *state)
{
    unsigned char header[WAL_HEADER_SIZE + 1];
    AUTO_CLOSE int fd = open(text_format(run, "%s-wal", state->path), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0 || pread(fd, header, sizeof header, 0) != sizeof header || memcmp(header, WAL_MAGIC, 3) == 0)
        return 0;
    return refuse_damaged(run, state, "its write-ahead log is not one");
}

static int check_format(Run *run, State *state, int64_t *ret_format)
{
    const Cell *application = NULL, *version = NULL;
    TRY(state_query_row(run, state, &application, "PRAGMA application_id"));
    TRY(state_query_row(run, state, &version, "PRAGMA user_version"));
    if (version && version->integer > SCHEMA_FORMAT)
        return error_set(
            run, NO_POS,
            "the state database '%s' has format version %s, which is newer than this agent's %d, "
            "and was left as it is; run a newer agent",
            state->path, version->text.ptr, SCHEMA_FORMAT);
    if (!application || !version || application->integer != SCHEMA_APPLICATION_ID || version->integer < 1)
        return refuse_damaged(run, state, "it is not this agent's");
    *ret_format = version->integer;
    return 0;
}

static int switch_to_copy(Run *run, State *state)
{
    CLEANUP(state_disconnect) State original = *state;
    *state = (State){.config = state->config, .path = state->path, .use = state->use};
    if (sqlite3_open_v2(":memory:", &state->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        return fail(run, state);
    sqlite3_backup *backup = sqlite3_backup_init(state->db, "main", original.db, "main");
    if (!backup)
        return fail(run, state);
    int code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    return code == SQLITE_DONE
               ? 0
               : error_set(run, NO_POS, "cannot read '%s': %s", state->path, sqlite3_errstr(code));
}

static int migrate(Run *run, State *state)
{
    if (state->use == STATE_TO_READ) {
        bool was_in_use = lock_holder(run, state->config, LOCK_RUN);
        TRY(switch_to_copy(run, state));
        state->is_behind = was_in_use || lock_holder(run, state->config, LOCK_RUN);
    }
    return schema_migrate(state->db) == SQLITE_OK ? 0 : fail(run, state);
}

static int open_connection(Run *run, State *state)
{
    if (sqlite3_open_v2(state->path, &state->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        return fail(run, state);
    sqlite3_db_config(state->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_busy_timeout(state->db, BUSY_TIMEOUT_MS);
    TRY(check_header(run, state));
    TRY(check_log_header(run, state));
    int64_t format;
    TRY(check_format(run, state, &format));
    TRY(run_script(run, state, CONNECTION_SETTINGS));
    if (format == SCHEMA_FORMAT)
        return 0;
    TRY(state_verify_in_full(run, state));
    if (migrate(run, state) < 0)
        return error_wrap(run, NO_POS, "cannot migrate the state from format %d to %d", (int)format,
                          SCHEMA_FORMAT);
    /* A newer agent may have been first. */
    return check_format(run, state, &format);
}

static int connect_state(Run *run, State *state)
{
    if (state->db || open_connection(run, state) == 0)
        return 0;
    state_disconnect(state);
    return -1;
}

static int write_empty_database(Run *run, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || fchmod(fd, 0600) < 0)
        return error_errno(run, errno, "cannot create '%s'", path);

    CLEANUP(state_disconnect) State fresh = {.path = path};
    if (sqlite3_open_v2(path, &fresh.db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
        return fail(run, &fresh);
    TRY(run_script(run, &fresh, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
    TRY(migrate(run, &fresh));
    TRY(run_script(run, &fresh, "PRAGMA journal_mode = WAL"));
    return fsync(fd) == 0 ? 0 : error_errno(run, errno, "cannot flush '%s'", path);
}

/* The database appears whole or not at all, so one that lacks anything is damaged. */
static int create_database(Run *run, const Config *config, const char *path)
{
    AUTO_CLOSE int lock = -1;
    TRY(lock_take(run, config, "create.lock", true, &lock));
    if (io_exists(path))
        return 0;
    /* What is left of a database that was removed would be read into the new one. */
    unlink(text_format(run, "%s-wal", path));
    unlink(text_format(run, "%s-shm", path));

    const char *fresh = text_format(run, "%s.new", path);
    int result = write_empty_database(run, fresh);
    /* SQLite flushes the folder with the first durable commit. */
    if (result == 0 && rename(fresh, path) < 0)
        result = error_errno(run, errno, "cannot create '%s'", path);
    if (result < 0)
        unlink(fresh);
    return result;
}

static int open_if_exists(Run *run, const Config *config, StateUse use, State **ret_state)
{
    State *state = NEW(run, State);
    *state =
        (State){.config = config, .path = path_join(run, config->paths.state, STATE_FILE_NAME), .use = use};
    if (faccessat(AT_FDCWD, state->path, R_OK | W_OK, AT_EACCESS) < 0)
        return errno == ENOENT ? 0
                               : error_errno(run, errno, "cannot open the state database '%s'", state->path);
    TRY(trust_check(run, state->path));
    TRY(connect_state(run, state));
    run_defer(run, close_state, state);
    *ret_state = state;
    return 1;
}

int state_open_existing(Run *run, const Config *config, StateUse use, State **ret_state)
{
    State *state;
    int found = open_if_exists(run, config, use, &state);
    if (found <= 0)
        return found;
    TRY(state_verify(run, state));
    *ret_state = state;
    return 1;
}

int state_open(Run *run, const Config *config, State **ret_state)
{
    int found = open_if_exists(run, config, STATE_TO_CHANGE, ret_state);
    if (found != 0)
        return found < 0 ? -1 : 0;
    const char *path = path_join(run, config->paths.state, STATE_FILE_NAME);
    TRY(create_database(run, config, path));
    found = open_if_exists(run, config, STATE_TO_CHANGE, ret_state);
    if (found == 0)
        return error_errno(run, ENOENT, "cannot open the state database '%s'", path);
    return found < 0 ? -1 : 0;
}

/* Whether the connection is to the file that its path names, and not to a copy or to one that was replaced.
 */
static bool is_in_place(const State *state)
{
    int moved = 1;
    sqlite3_file_control(state->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved;
}

/* These two go around each write, and do nothing within a transaction. */
static void break_seal(State *state)
{
    if (state->depth == 0)
        state->is_sealed = seal_holds(state->path, &state->seal) && is_in_place(state);
}

static void renew_seal(State *state)
{
    if (state->depth > 0 || !state->is_sealed)
        return;
    seal_renew(state->path, &state->seal);
    state->is_sealed = false;
}

int state_verify(Run *run, State *state)
{
    TRY(connect_state(run, state));
    return seal_holds(state->path, &(Seal){0}) && is_in_place(state) ? 0 : state_verify_in_full(run, state);
}

int state_verify_in_full(Run *run, State *state)
{
    const Cell *row = NULL;
    Seal before = seal_look(state->path);
    /* The check must read the files, and not what the connection remembers of them. */
    if (state->db)
        sqlite3_db_release_memory(state->db);
    TRY(state_query_row(run, state, &row, "PRAGMA quick_check(1)"));
    if (row && !str_is(row->text, "ok"))
        return refuse_damaged(run, state, str_replace(run, row->text, STR("\n"), STR(" ")).ptr);
    if (is_in_place(state))
        seal_set(state->path, &before);
    return 0;
}

void state_checkpoint(State *state)
{
    if (!state->db)
        return;
    sqlite3_busy_timeout(state->db, 0);
    break_seal(state);
    if (sqlite3_wal_checkpoint_v2(state->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK)
        renew_seal(state);
    sqlite3_busy_timeout(state->db, BUSY_TIMEOUT_MS);
}

bool state_is_behind(const State *state)
{
    return state->is_behind;
}

const Config *state_config(const State *state)
{
    return state->config;
}

void state_set_config(State *state, const Config *config)
{
    state->config = config;
}

/* SQLite ends a transaction by itself on some errors. What follows must not then be committed on its own. */
static int check_ready(Run *run, State *state)
{
    TRY(connect_state(run, state));
    if (state->depth > 0 && sqlite3_get_autocommit(state->db))
        return error_set(run, NO_POS, "cannot use the state database '%s': an earlier error undid the change",
                         state->path);
    return 0;
}

static int set_lazy(Run *run, State *state, bool lazy)
{
    if (state->depth > 0 || state->lazy == lazy)
        return 0;
    TRY(run_script(run, state, lazy ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL"));
    state->lazy = lazy;
    return 0;
}

/* What is stored in a file that was removed or replaced would be acknowledged, and then lost. */
static void disconnect_if_moved(State *state)
{
    int moved = 0;
    if (state->db && state->depth == 0)
        sqlite3_file_control(state->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        state_disconnect(state);
}

int state_begin(Run *run, State *state, Durability durability, Transaction *transaction)
{
    assert(state->use == STATE_TO_CHANGE || durability != STATE_DURABLE || state->depth > 0);
    if (durability != STATE_LAZY)
        disconnect_if_moved(state);
    TRY(check_ready(run, state));
    TRY(set_lazy(run, state, durability == STATE_LAZY));
    const char *begin = durability == STATE_READING ? "BEGIN" : "BEGIN IMMEDIATE";
    TRY(run_script(run, state, state->depth ? "SAVEPOINT inner" : begin));
    if (durability != STATE_READING)
        break_seal(state);
    else if (state->depth == 0)
        state->is_sealed = false;
    state->depth++;
    transaction->state = state;
    return 0;
}

int state_commit(Run *run, Transaction *transaction)
{
    State *state = transaction->state;
    TRY(check_ready(run, state));
    TRY(run_script(run, state, state->depth > 1 ? "RELEASE inner" : "COMMIT"));
    state->depth--;
    renew_seal(state);
    transaction->state = NULL;
    return 0;
}

void state_rollback(Transaction *transaction)
{
    State *state = transaction->state;
    if (!state)
        return;
    sqlite3_exec(state->db, state->depth > 1 ? "ROLLBACK TO inner; RELEASE inner" : "ROLLBACK", NULL, NULL,
                 NULL);
    state->depth--;

    transaction->state = NULL;
}

bool state_in_transaction(const State *state)
{
    return state->depth > 0;
}

Cell state_text_cell(const char *text)
{
    return text ? SQL_STR(str_from(text)) : (Cell){0};
}

static int bind_cell(sqlite3_stmt *statement, int index, Cell cell)
{
    const char *bytes = cell.text.ptr ? cell.text.ptr : "";
    switch (cell.kind) {
    case CELL_INTEGER:
        return sqlite3_bind_int64(statement, index, cell.integer);
    case CELL_TEXT:
        return sqlite3_bind_text64(statement, index, bytes, cell.text.len, SQLITE_STATIC, SQLITE_UTF8);
    case CELL_BLOB:
        return sqlite3_bind_blob64(statement, index, bytes, cell.text.len, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static const Cell *read_row(Run *run, sqlite3_stmt *statement)
{
    int count = sqlite3_column_count(statement);
    Cell *row = NEW_ARRAY(run, Cell, (size_t)count);
    for (int i = 0; i < count; i++) {
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_NULL)
            continue;
        row[i].kind = type == SQLITE_INTEGER ? CELL_INTEGER : type == SQLITE_BLOB ? CELL_BLOB : CELL_TEXT;
        row[i].integer = type == SQLITE_INTEGER ? sqlite3_column_int64(statement, i) : 0;
        const char *bytes = sqlite3_column_blob(statement, i);
        row[i].text = str_copy(run, (Str){bytes, (size_t)sqlite3_column_bytes(statement, i)});
    }
    return row;
}

static void reset_statement(sqlite3_stmt **statement)
{
    sqlite3_reset(*statement);
}

int state_run(Run *run, State *state, const char *sql, const Cell *parameters, size_t count, Rows *ret_rows)
{
    TRY(check_ready(run, state));
    CLEANUP(reset_statement) sqlite3_stmt *statement = map_get(&state->statements, str_from(sql));
    if (!statement) {
        if (sqlite3_prepare_v2(state->db, sql, -1, &statement, NULL) != SQLITE_OK)
            return fail(run, state);
        map_set(&state->memory, &state->statements, str_copy(&state->memory, str_from(sql)), statement);
    }
    bool writes = !sqlite3_stmt_readonly(statement);
    if (writes)
        TRY(set_lazy(run, state, false));
    sqlite3_clear_bindings(statement);
    for (size_t i = 0; i < count; i++)
        if (bind_cell(statement, (int)i + 1, parameters[i]) != SQLITE_OK)
            return fail(run, state);

    Rows rows = {0};
    int code;
    if (writes)
        break_seal(state);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        vec_push(run, &rows, read_row(run, statement));
    if (code != SQLITE_DONE)
        return fail(run, state);
    if (writes)
        renew_seal(state);
    if (!ret_rows)
        return sqlite3_changes(state->db);
    *ret_rows = rows;
    return 0;
}

int state_run_row(Run *run, State *state, const char *sql, const Cell *parameters, size_t count,
                  const Cell **ret_row)
{
    Rows rows = {0};
    TRY(state_run(run, state, sql, parameters, count, &rows));
    if (rows.count == 0)
        return 0;
    *ret_row = rows.items[0];
    return 1;
}

int64_t state_inserted_number(const State *state)
{
    return sqlite3_last_insert_rowid(state->db);
}

int state_get(Run *run, State *state, const char *name, const char **ret_value)
{
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row, "SELECT value FROM settings WHERE name = ?", SQL_TEXT(name)));
    *ret_value = row ? row->text.ptr : NULL;
    return 0;
}

int state_set(Run *run, State *state, const char *name, const char *value)
{
    TRY(state_execute(run, state,
                      "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2"
                      " WHERE value IS NOT ?2",
                      SQL_TEXT(name), SQL_TEXT(value)));
    return 0;
}
