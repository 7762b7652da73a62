/* Where a run's time went, as its spans (base/span.h) tell. Times are in microseconds. */
#pragma once

#include "base/run.h"
#include "base/span.h"

/* Of each kind, so many of the longest spans are kept, and of each kind of tally so many of the largest. */
#define TIMINGS_KEPT_MAX 1000

/* Who the run was waiting for. These numbers are stored. */
typedef enum Spender {
    SPENDER_AGENT,
    SPENDER_COMMANDS,
    SPENDER_TOOLS,
    SPENDER_RUBY,
    SPENDER_WAITING,
    SPENDER_COUNT
} Spender;

typedef struct TimedSpan {
    SpanKind kind;
    Phase phase;
    int64_t start, duration; /* From the start of the run. */
    /* Its duration, less what it only happened to need first: facts, classes, shared work, Ruby's start. */
    int64_t own;
    Str name, detail, class, file;
    uint32_t line;
} TimedSpan;

typedef VEC(TimedSpan) TimedSpanList;

/* These numbers are stored. */
typedef enum TallyKind {
    TALLY_CLASS,
    TALLY_COMMAND,
    TALLY_TOOL,
    TALLY_RUBY, /* By file, without what the agent and its tools did for it. */
    TALLY_KIND_COUNT
} TallyKind;

/* The sum of all spans of one name, kept or not. */
typedef struct Tally {
    TallyKind kind;
    Str name;
    int64_t count, time; /* A class's time is that of compiling it. */
    int64_t steps_time;  /* Of a class. */
} Tally;

typedef VEC(Tally) TallyList;

typedef struct Timings {
    int64_t duration;
    /* Each moment of the run is in exactly one of these. */
    int64_t spent[PHASE_COUNT][SPENDER_COUNT];
    int64_t n_spans[SPAN_KIND_COUNT]; /* Kept or not. */
    TimedSpanList spans;              /* In no order. */
    TallyList tallies;                /* The largest first. */
} Timings;

/* Starts to record, unless it does already. A run begins when it first asks for a lock. */
void timings_start(void);
/* secrets_add calls it. A span may name what only a short-lived Run knew to be a secret. */
void timings_note_secret(Str secret);
/* What was recorded so far. Its texts last until timings_stop, and are not yet masked; `run` learns the
 * secrets that were noted. False if nothing is being recorded, or a span is open. */
bool timings_take(Run *run, Timings *ret_timings);
void timings_stop(void);

/* The same totals, with only so many of the longest spans and of the largest tallies of each kind. */
Timings timings_thin(Run *run, const Timings *timings, size_t kept_max);
