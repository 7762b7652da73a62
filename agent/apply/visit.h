/* The state of a walk, which walk.c and judge.c share. walk.c says how it works. */
#pragma once

#include "apply/outcome.h"
#include "apply/walk_terms.h"
#include "catalog/order/frontier.h"
#include "sys/batch.h"

#include <assert.h>

/* What the walk knows of one vertex. A container's start or end uses only the events of its turn. */
typedef struct Visit {
    const Vertex *vertex;
    Turn turn;
    BatchPart *part;
    struct Visit *blocker; /* A failed step that it depends on. */
    size_t blocked_by;     /* The serial of the edge that leads from there. */
    StepStatus status;     /* Of the try, until it is judged. */
    const Error *error;
    int64_t duration_ms;
    bool waits; /* For a transaction; or it is a container's vertex that follows such a step. */
    bool judged;
    size_t place;      /* Among the outcome's steps, once it is judged. */
    bool settles_last; /* What it is owed is struck off only after the last look. */
    bool blamed;       /* The log has said that others depend on its failure. */
} Visit;

typedef VEC(Visit *) VisitList;

typedef struct Walk {
    Run *run;
    Agenda *agenda;
    WalkTerms terms;
    Outcome *outcome;
    Frontier frontier;
    Owing owing;
    VisitList visits; /* By the vertex's index; NULL until it is tried. */
    Batch batch;
    VisitList unjudged;            /* Those of the batch, in the order in which they were tried. */
    const ResourceType *last_type; /* Of the step that was taken last. */
    VisitList waiting;             /* The steps among those that are not tried yet. */
    VisitList watched;             /* Those that get a last look, in the order in which they were judged. */
    size_t disturbed;              /* How many of those came before a step that acted. */
    VertexList put_off;
    bool may_put_off;
    const Error *interruption;
} Walk;

static inline bool visit_is_step(const Visit *visit)
{
    return visit->vertex->role == VERTEX_STEP;
}

static inline bool vertex_stages_writes(const Vertex *step)
{
    return resource_type(step->resource)->stages_writes;
}

static inline Visit *visit_source(const Walk *walk, const Edge *edge)
{
    Visit *source = walk->visits.items[edge->from->index];
    assert(source);
    return source;
}
