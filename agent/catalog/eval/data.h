/* Where the evaluator and Hiera meet: a scope looks keys up, and a level calls a module's function. */
#pragma once

#include "catalog/eval/scope.h"
#include "hiera/hiera.h"

/* Adds to the query what the scope knows, looks it up, and records the read. 1, 0 or -1. */
int data_look_up(Run *run, Scope *scope, HieraQuery query, HieraAnswer *ret_answer);

/* From now on the site's levels call their functions in this compile, which has its top scope. */
void data_serve_compile(Compiler *compiler);
/* For lookups before that: they are called in a compile of nothing, which begins at the first call. */
HieraFunctions data_functions_without_compile(Run *run, Site *site);
