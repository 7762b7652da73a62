/* Gives parameters their values and defaults, and checks their types. Both functions fill the scope's
 * innermost frame. `callee` starts each message. */
#pragma once

#include "catalog/eval/scope.h"

/* Of a lambda or a function. */
int parameters_bind_in_order(Run *run, Scope *scope, const ParameterList *parameters, const Array *arguments,
                             Str callee);

/* Of a class, a defined type or a template. The frame holds what was given; undef there takes the default.
 * `pos` is blamed for a missing value. If `may_recover`, `agent check` goes on past a bad parameter. */
int parameters_bind_by_name(Run *run, Scope *scope, const ParameterList *parameters, Str callee,
                            SourcePos pos, bool may_recover);

/* For one that is given by name: fails unless it has no type, or the value is of it. */
int parameter_check(Run *run, Scope *scope, const Parameter *parameter, Value value, Str callee);
/* NULL if absent. */
const Parameter *parameters_find(const ParameterList *parameters, Str name);
/* Fails with "has no parameter", suggesting the nearest. */
int parameters_refuse(Run *run, const ParameterList *parameters, Str name, Str callee, SourcePos pos);
