/* Calls of functions and lambdas. A name means the first of: a function written in Puppet, one in C, and one
 * that a module has in Ruby. */
#pragma once

#include "catalog/eval/scope.h"
#include "lang/function.h"

/* How deep functions, lambdas and templates may call each other. */
#define CALL_DEPTH_MAX 1000

int call_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value);
/* Whether there is such a function, or with `core_only` one in C: 1, 0 or -1. */
int call_is_known(Run *run, Compiler *compiler, Str name, bool core_only);
/* 1 with the result, 0 if there is no such function, or -1. `block` may be NULL. */
int call_if_known(Run *run, Scope *scope, Str name, const Array *arguments, const Block *block, SourcePos pos,
                  Value *ret_value);
/* The same, where an unknown function is an error: 0 or -1. */
int call_by_name(Run *run, Scope *scope, Str name, const Array *arguments, const Block *block, SourcePos pos,
                 Value *ret_value);

/* Makes `frame` the scope's innermost until call_leave, which takes what this gave in *ret_saved.
 * If `isolated`, the scope's other frames and match variables are out of sight meanwhile. */
int call_enter(Run *run, Scope *scope, Frame *frame, bool isolated, Locals *ret_saved);
void call_leave(Scope *scope, Locals saved);
/* One core function calls another, which the run's Puppet need not have. It gets the same lambda. */
int call_native(Run *run, const Call *outer, Str name, const Array *arguments, Value *ret_value);
