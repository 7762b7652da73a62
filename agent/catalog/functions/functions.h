/* The core functions that need a scope, the catalog, data or modules. A Call's context is its Scope. */
#pragma once

#include "catalog/eval/scope.h"
#include "lang/function.h"

extern const Function catalog_functions[], control_functions[], data_functions[], file_functions[],
    random_functions[];

/* As much of `$facts` as a dotted path such as "os.family" can reach. */
int functions_facts_along(Run *run, Scope *scope, Str path, Value *ret_facts);
