/* A catalog that is ready to be walked: validated, with what its types generate, and in order. */
#pragma once

#include "apply/shapes.h"
#include "catalog/order/graph.h"
#include "types/type.h"

typedef struct Agenda {
    Host *host;
    Shapes shapes;                /* Of the catalog as it was compiled. */
    Graph graph;                  /* It has no cycle. */
    bool lacks_data;              /* The compile asked for data, and the site has no data file. */
    VEC(struct Member *) members; /* What else is known of each resource, by its index. */
} Agenda;

/* Everything between compiling and the first change. With `errors`, every fault is recorded there and the
 * types' `lint` runs too, for `agent check`. Without, the first fault fails the call. A cycle is a fault. */
int agenda_make(Run *run, Host *host, ErrorList *errors, Agenda **ret_agenda);

/* Whether the step, or one that contributes to it, has postponed attributes that still lack their values, or
 * uses a registered value. */
bool agenda_waits(Run *run, Agenda *agenda, const Resource *resource);
/* Gets those values, and validates the resources that have them. */
int agenda_call_postponed(Run *run, Agenda *agenda, const Resource *resource);
/* Once the resource has got values for postponed attributes. */
int agenda_validate_again(Run *run, Agenda *agenda, const Resource *resource);
/* The registrations that the step uses, and then those of its contributors and its generator. */
RegistrationList agenda_uses(Run *run, Agenda *agenda, const Resource *resource);

/* Calls the `expand` of the step's type, unless that has succeeded before, and inserts what it adds behind
 * the step. After a failure the graph is as it was. */
int agenda_expand(Run *run, Agenda *agenda, Step *step);

/* NULL for a resource that was declared. */
const Resource *agenda_generator(Run *run, Agenda *agenda, const Resource *resource);
/* "/Stage[main]/Ntp/Exec[restart]". */
const char *agenda_path(Run *run, Agenda *agenda, const Resource *resource);
/* A step for this plain resource that has done nothing yet. */
Step agenda_new_step(Run *run, Agenda *agenda, const Resource *resource, bool dry_run);
