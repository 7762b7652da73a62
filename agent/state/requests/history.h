/* The record of runs. A real run goes:
 *
 *     lock_take_run, state_open, history_begin, (compile and apply), history_finish, lock_release_run,
 *     and, if it serves no stored request, alarm_notify.
 *
 * Only history_finish waits for the disk, unless the run has a request or a config uuid. */
#pragma once

#include "catalog/site.h"
#include "state/db.h"

/* Of the changed and failed steps of one run, so many are listed. The counts are always whole. */
#define HISTORY_STEPS_MAX 200
/* A longer reason is cut. */
#define HISTORY_REASON_SIZE_MAX (2 * KIB)

typedef struct RunStart {
    const char *kind;        /* NULL for "apply"; or "rollback". */
    StrList classes;         /* As they were asked for. */
    const char *manifest;    /* For people: a path, "-e", or NULL. */
    const SiteOptions *site; /* Says which hieradata it runs on. NULL, or unset fields, mean agent.conf's. */
    int64_t request;         /* The stored request that it serves, or 0. */
    /* With no request, this makes the run one: it sets the target, and its classes are owed. Or NULL. */
    const char *config_uuid;
    const char *boot_id; /* NULL for this boot's. */
} RunStart;

/* The caller has the run lock, so any run that is still open was cut short, and is recorded as failed.
 * *ret_log_fd is a new private file, for a LogSink; the caller closes it. The start time is now. */
int history_begin(Run *run, State *state, const RunStart *start, int64_t *ret_number, int *ret_log_fd);

/* A class in the run's catalog, or one that was asked for. */
typedef struct ClassResult {
    Str name;
    bool succeeded; /* All of it is in place: nothing failed, or was skipped or left out. */
    Str failure;    /* The step and the cause. Empty if it succeeded, or was only left out. */
} ClassResult;

typedef struct StepResult {
    Str label;
    bool failed; /* Or else it changed something. */
    Str detail;  /* The cause of a failure, or empty. */
} StepResult;

typedef struct RunCounts {
    int64_t unchanged, changed, failed, skipped;
} RunCounts;

/* Give free text as it is: it is masked here, with the secrets of `run`. */
typedef struct RunEnd {
    Str failure; /* Empty if the run succeeded. A class that was asked for and is not listed gets this. */
    bool counts_for_alarm; /* Nothing was left out by tags or `noop`. */
    VEC(ClassResult) classes;
    VEC(StepResult) steps;
    RunCounts counts;
} RunEnd;

/* Records the end and settles the alarm in one durable transaction, and drops the oldest history.
 * If this fails the run must be reported as failed: the alarm has not cleared. */
int history_finish(Run *run, State *state, int64_t number, const RunEnd *end);

/* Records as failed a run that is open while nobody else has the run lock. `cause` is NULL if unknown. */
int history_recover(Run *run, State *state, bool caller_has_lock, const char *cause);

/* For owed.c: a waiver has a line in the history, of the kind "waiver". */
int history_note_waiver(Run *run, State *state, Str class_name, Str reason);

typedef enum RunState { RUN_RUNNING, RUN_SUCCEEDED, RUN_FAILED, RUN_WAIVED } RunState;

typedef struct RunRecord {
    int64_t number;
    const char *kind;
    RunState state;
    int64_t started_ms, finished_ms; /* Wall time; 0 while it runs. */
    StrList classes;
    const char *manifest, *config_uuid, *reason; /* Each may be NULL. */
    const char *hieradata;
    int64_t request; /* Or 0. */
    RunCounts counts;
    const char *log_path;
} RunRecord;

typedef VEC(RunRecord) RunRecords;
typedef VEC(StepResult) StepResults;

/* 1, or 0 if the history has no such run. Number 0 means the latest. */
int history_get(Run *run, State *state, int64_t number, RunRecord *ret_record);
/* The latest `count` runs, newest first. */
int history_list(Run *run, State *state, int64_t count, RunRecords *ret_records);
int history_steps(Run *run, State *state, int64_t number, StepResults *ret_steps);
/* "running", "applied", "failed" or "waived". */
const char *run_state_name(RunState state);
