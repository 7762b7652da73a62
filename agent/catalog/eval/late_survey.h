/* Finds what a late expression depends on, and its mistakes, though it cannot be evaluated to its end. */
#pragma once

#include "catalog/eval/scope.h"
#include "catalog/registration.h"

typedef struct LateSource {
    Registration *registration;
    bool shows_output; /* More of it is read than `status` and `ran`. */
} LateSource;

typedef VEC(LateSource) LateSources;

typedef struct Survey {
    Map sight; /* See registry_in_sight. */
    LateSources sources;
    /* The expression's own parts, and the values that it reads. If they are the same in another compile, so
     * is its result for the same output. */
    Array ingredients;
    size_t refused_reads;  /* Of what is not known yet. late.c counts them. */
    bool reads_registered; /* One of those was of `$registered`. */
    bool names_registered; /* The tree itself mentions that. */
} Survey;

void late_sources_add(Run *run, LateSources *sources, LateSource source);
/* Evaluates the parts that it can. The caller has the late reads among them noted in the survey. */
int late_survey(Run *run, Scope *scope, const Node *node, Survey *survey);
