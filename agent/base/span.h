/* Marks what the process is busy with, for `agent profile`. A span lasts to the end of the block:
 *
 *     SPAN(.kind = SPAN_GUARD, .type = resource->type, .name = resource->title, .detail = STR("unless"));
 *
 * Spans nest as blocks do. They are the process's and no Run's, since a process makes one run at a time. One
 * costs two readings of the clock while base/timings.h records, and nothing otherwise. It cannot fail. */
#pragma once

#include "base/error.h"

/* These numbers are stored: see state/requests/timings_format.c. */
typedef enum SpanKind {
    SPAN_PHASE,
    SPAN_STEP,   /* Work for one step: its turn, or what the detail says. */
    SPAN_SHARED, /* Work for several steps at once, which is no one's of them. */
    SPAN_GUARD,  /* The detail is the attribute. */
    SPAN_CLASS,  /* Compiling a class, or a defined resource of it. */
    SPAN_BUILT_IN_FACT,
    SPAN_EXTERNAL_FACT,
    SPAN_RUBY_FACT,
    SPAN_COMMAND, /* A program that the site names. */
    SPAN_TOOL,    /* One that a type or a module's Ruby has chosen. */
    SPAN_RUBY,    /* A request to the helper. The name is the file at work. */
    SPAN_RUBY_START,
    SPAN_WORK, /* Any other part of the agent's own work that is worth a name. */
    SPAN_WAIT, /* Sleeping. */
    SPAN_KIND_COUNT
} SpanKind;

/* These too. */
typedef enum Phase {
    PHASE_OTHER, /* For a span: that of the one around it. */
    PHASE_LOCK,
    PHASE_FACTS,
    PHASE_COMPILE,
    PHASE_VALIDATE,
    PHASE_APPLY,
    PHASE_LAST_LOOK,
    PHASE_PUPPET,
    PHASE_RECORD,
    PHASE_COUNT
} Phase;

/* All but the kind may be zero. The texts are copied. They are masked only at the run's end, so each must be
 * whole: a secret that is cut is not found. None may hold a value or a command's arguments. */
typedef struct SpanTerms {
    SpanKind kind;
    Phase phase;
    Str type, name; /* With a type, it is called "Type[name]". */
    Str detail;
    Str class; /* That a step's or a class's time is added to. */
    SourcePos pos;
    bool runs_commands; /* A tool inside it counts as a command. */
} SpanTerms;

/* 0 if it is not being recorded. */
typedef size_t SpanHandle;

SpanHandle span_begin(SpanTerms terms);
void span_end(const SpanHandle *span);
bool span_is_recording(void);

#define SPAN(...) SPAN_IF(true, ((SpanTerms){__VA_ARGS__}))
#define SPAN_OF_PHASE(which) SPAN(.kind = SPAN_PHASE, .phase = (which))
/* `terms` is evaluated only if they are needed. */
#define SPAN_IF(condition, terms) SPAN_NUMBERED(__COUNTER__, condition, terms)

#define SPAN_NUMBERED(number, condition, terms) SPAN_DECLARED(number, condition, terms)
#define SPAN_DECLARED(number, condition, terms)                                                              \
    UNUSED CLEANUP(span_end) const SpanHandle span_##number =                                                \
        span_is_recording() && (condition) ? span_begin(terms) : 0
