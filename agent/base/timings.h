/* Where a run's time went, as its spans (base/span.h) tell. Times are in nanoseconds. */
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
    /* Its duration, less the facts, the classes and Ruby's start that it only happened to need first. */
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
    TallyList tallies;
} Timings;

/* Starts to record, and forgets any earlier run. No span may be open. */
void timings_start(void);
/* What was recorded so far, with its texts not yet masked. They last until timings_stop. False if nothing is
 * being recorded, or memory ran out. No span may be open. */
bool timings_take(Run *run, Timings *ret_timings);
void timings_stop(void);
