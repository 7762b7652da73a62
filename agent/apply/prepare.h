/* Everything between compiling and the first change: generate, validate, relate and order. */
#pragma once

#include "catalog/compile.h"
#include "types/type.h"

typedef struct Graph Graph;

/* With `errors`, every fault is recorded there and the types' `lint` runs too, for `agent check`.
 * Without, the first fault fails the call. A cycle is a fault, and is named step by step. */
int prepare_catalog(Run *run, Host *host, ErrorList *errors, Graph **ret_graph);
