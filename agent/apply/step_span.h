/* The spans (base/span.h) of work for steps. */
#pragma once

#include "base/span.h"
#include "catalog/catalog.h"

/* `part` is empty for the step's turn. */
SpanTerms step_span(const Resource *resource, const char *part);
#define SPAN_OF_STEP(resource, part) SPAN_IF(true, step_span((resource), (part)))

/* The steps that one piece of work is for. Zeroed is none. */
typedef struct Sharers {
    const Resource *first[3];
    size_t count;
    Str class; /* Empty unless all are of one. */
} Sharers;

void sharers_add(Sharers *sharers, const Resource *resource);
/* The time of several steps is not divided among them, since nobody knows how much is whose. */
SpanTerms sharers_span(Run *run, const Sharers *sharers, const char *work);
#define SPAN_OF_SHARERS(run, sharers, work) SPAN_IF((sharers)->count, sharers_span((run), (sharers), (work)))
