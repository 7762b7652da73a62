/* Deferred values: calls that wait until the catalog is complete. */
#pragma once

#include "catalog/eval/compiler.h"

/* The value with each Deferred in it replaced by its result. */
int deferred_resolve(Run *run, Compiler *compiler, Value value, SourcePos pos, Value *ret_value);
/* The same for every attribute of every real resource. */
int deferred_resolve_catalog(Run *run, Compiler *compiler);
