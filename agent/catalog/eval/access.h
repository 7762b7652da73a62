/* The operator [], on strings, arrays, hashes, types and references. */
#pragma once

#include "catalog/eval/scope.h"

int access_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value);
