/* The record of runs, and their log files. lifecycle.h begins and ends a run; this only stores and reads.
 * Every change joins the caller's transaction. */
#pragma once

#include "request/origin.h"
#include "state/db.h"

/* Of the changed and failed steps of one run, so many are listed. The counts are always whole. */
#define HISTORY_STEPS_MAX 200
/* Of so many of those, the output is kept. */
#define HISTORY_OUTPUTS_MAX 5

typedef struct StepResult {
    Str label;
    bool failed; /* Or else it changed something. */
    Str detail;  /* The cause of a failure, or empty. */
    Str output;  /* What its error adds to that, such as a command's last lines; or empty. */
} StepResult;

typedef struct RunCounts {
    int64_t unchanged, changed, failed, skipped;
} RunCounts;

/* Give free text as it is: it is masked here, with the secrets of `run`. */
typedef struct RunSummary {
    Str failure; /* Empty if the run succeeded. */
    VEC(StepResult) steps;
    RunCounts counts;
    const char *inputs;   /* From inputs_digest; NULL if they are not known. */
    const char *log_loss; /* Why its log is incomplete; or NULL. */
} RunSummary;

typedef enum RunKind {
    RUN_KIND_APPLY,
    RUN_KIND_HEALTH,
    RUN_KIND_REPAIR,
    RUN_KIND_CONVERGE,
    RUN_KIND_ROLLBACK,
    RUN_KIND_WAIVER,
} RunKind;

typedef enum RunState { RUN_RUNNING, RUN_SUCCEEDED, RUN_FAILED, RUN_WAIVED } RunState;

typedef struct RunRecord {
    int64_t number;
    RunKind kind;
    RunState state;
    int64_t started_ms, finished_ms; /* Wall time; 0 while it runs. */
    StrList classes;
    const char *manifest;             /* From request_source; of a rollback, "run 7" for people. Or NULL. */
    const char *config_uuid, *reason; /* Each may be NULL. */
    Origin origin;
    const char *hieradata; /* The same for people; empty for a waiver. */
    const char *boot_id;
    const char *signer; /* As in Request. */
    const char *site;   /* The digest of the site that it read; NULL if it read other data. */
    int64_t request;    /* That made its classes owed; or 0. */
    int64_t undone_run; /* Of a rollback. */
    RunCounts counts;
    const char *inputs, *log_loss; /* As in RunSummary. */
    const char *log_path;
} RunRecord;

typedef VEC(RunRecord) RunRecords;
typedef VEC(StepResult) StepResults;

/* Stores a run that begins now, and fills in its number, state, start, hieradata and log path. */
int history_add(Run *run, State *state, RunRecord *record);
/* Makes its private log file: a descriptor that the caller closes, or -1. */
int history_open_log(Run *run, const State *state, const RunRecord *record);
int history_close(Run *run, State *state, int64_t number, const RunSummary *end);
/* Drops the runs and logs that are past history.runs, counted back from this one. */
int history_drop_oldest(Run *run, State *state, int64_t latest);
/* The number of a run later than any in the history, whose log is on disk; or 0, or -1. So the database has
 * lost what it stored last. Call it when no run is going on. */
int64_t history_find_lost(Run *run, State *state);
/* Gives such a run a line, so that its number and its log are not used again. */
int history_note_lost(Run *run, State *state, int64_t number);
/* A waiver is no run, but has a line of its own. */
int history_note_waiver(Run *run, State *state, Str class_name, Str reason, const char *signer);

/* 1, or 0 if the history has no such run. Number 0 means the latest. */
int history_get(Run *run, State *state, int64_t number, RunRecord *ret_record);
/* The same for the latest run that the host did not start by itself, as a repair or on a timer. */
int history_get_last_asked(Run *run, State *state, RunRecord *ret_record);
/* The latest `count` runs, newest first. */
int history_list(Run *run, State *state, int64_t count, RunRecords *ret_records);
int history_steps(Run *run, State *state, int64_t number, StepResults *ret_steps);
bool history_has_log(const RunRecord *record);
/* The lines that are shown after a run's log file, with what that cannot say itself. */
Str history_log_ending(Run *run, const RunRecord *record);
/* "running", "applied", "failed" or "waived". */
const char *run_state_name(RunState state);
/* "apply", "health", "repair", "converge", "rollback" or "waiver". */
const char *run_kind_name(RunKind kind);
RunKind run_kind_from_name(Str name);
