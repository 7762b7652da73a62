/* The state database, under paths.state, and a small way to query it. */
#pragma once

#include "config/config.h"

#define STATE_FILE_NAME "state.db"

typedef struct State State;

typedef enum StateUse {
    STATE_TO_CHANGE, /* A database of an older format is migrated. */
    /* One of an older format is left as it is, for the agent that may still be using it, and is read through
     * a migrated copy in memory. So nothing durable may be stored. */
    STATE_TO_READ,
} StateUse;

/* Opens the database to change it, and creates it and its private folder if need be. A newer one, or one with
 * a damaged header, is an error and is left as it is. The handle is closed with `run`; later calls may pass
 * any run. */
int state_open(Run *run, const Config *config, State **ret_state);
/* The same and state_verify, but creates nothing: 1, or 0 if there is no database. */
int state_open_existing(Run *run, const Config *config, StateUse use, State **ret_state);
/* Reads every page, and fails if one is damaged. */
int state_verify_in_full(Run *run, State *state);
/* The same, unless that was done lately and only agents have written since (seal.h). */
int state_verify(Run *run, State *state);

/* Moves the write-ahead log into the database file, unless that is in use. */
void state_checkpoint(State *state);

/* Whether it is a copy that was made during a run, which may have ended since. */
bool state_is_behind(const State *state);

const Config *state_config(const State *state);
/* After a reload. paths.state must be the same. */
void state_set_config(State *state, const Config *config);

/* SQLite's connections must not cross fork(). Call this, outside a transaction, before forking a process that
 * will use the database. The next query connects again. */
void state_disconnect(State *state);

typedef enum Durability {
    STATE_DURABLE, /* On disk when the commit returns: one fdatasync(). */
    STATE_LAZY,    /* Survives kill -9. It survives a power cut once any later durable commit has. */
    STATE_READING, /* Changes nothing and waits for nobody: it only sees one moment. */
} Durability;

/* `AUTO_ROLLBACK Transaction transaction = {0};` is rolled back at the end of its scope unless committed.
 * Transactions nest, and the outermost decides the durability. Keep them short: they hold up the daemon. */
typedef struct Transaction {
    State *state;
} Transaction;

int state_begin(Run *run, State *state, Durability durability, Transaction *transaction);
int state_commit(Run *run, Transaction *transaction);
void state_rollback(Transaction *transaction);
#define AUTO_ROLLBACK CLEANUP(state_rollback)
bool state_in_transaction(const State *state);

/* A value going in or coming out. Read as the other kind, an integer gives its digits and text gives 0. */
typedef struct Cell {
    enum { CELL_NULL, CELL_INTEGER, CELL_TEXT, CELL_BLOB } kind;
    int64_t integer;
    Str text; /* Coming out, it is terminated and in the run's arena; of NULL, `ptr` is NULL. */
} Cell;

#define SQL_INT(number) ((Cell){.kind = CELL_INTEGER, .integer = (number)})
#define SQL_STR(s) ((Cell){.kind = CELL_TEXT, .text = (s)})
#define SQL_BLOB(s) ((Cell){.kind = CELL_BLOB, .text = (s)})
/* A C string; NULL gives SQL's NULL. */
#define SQL_TEXT(text) state_text_cell(text)
Cell state_text_cell(const char *text);

/* Each row is an array of cells, one a column. */
typedef VEC(const Cell *) Rows;

/* `sql` is one statement, a string constant, compiled once. Its parameters follow it:
 *     TRY(state_query(run, state, &rows, "SELECT path FROM journal WHERE run = ?", SQL_INT(number)));
 * Outside a transaction, a change is durable. Debian 11 has SQLite 3.34, which lacks RETURNING and `->>`. */
#define state_query(run, state, ret_rows, sql, ...)                                                          \
    state_run((run), (state), (sql), STATE_PARAMETERS(__VA_ARGS__), (ret_rows))
/* The number of rows that it changed, or -1. */
#define state_execute(run, state, sql, ...)                                                                  \
    state_run((run), (state), (sql), STATE_PARAMETERS(__VA_ARGS__), NULL)
/* 1 with the first row, or 0 if there is none. */
#define state_query_row(run, state, ret_row, sql, ...)                                                       \
    state_run_row((run), (state), (sql), STATE_PARAMETERS(__VA_ARGS__), (ret_row))
/* The integer primary key of the row that was just inserted. */
int64_t state_inserted_number(const State *state);

/* Small named values, such as the target. One that is not set is NULL. */
int state_get(Run *run, State *state, const char *name, const char **ret_value);
int state_set(Run *run, State *state, const char *name, const char *value);

/* For the macros above. The first cell only keeps the array from being empty. */
#define STATE_PARAMETERS(...) (const Cell[]){{0}, __VA_ARGS__} + 1, COUNT_OF(((Cell[]){{0}, __VA_ARGS__})) - 1
int state_run(Run *run, State *state, const char *sql, const Cell *parameters, size_t count, Rows *ret_rows);
int state_run_row(Run *run, State *state, const char *sql, const Cell *parameters, size_t count,
                  const Cell **ret_row);
