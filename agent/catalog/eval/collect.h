/* Collectors, realize() and arrows. They are noted where they are written, and carried out at the end. */
#pragma once

#include "catalog/eval/scope.h"

int collect_expression(Run *run, Scope *scope, const Node *node, Value *ret_value);
int collect_realize(Run *run, Scope *scope, const Array *references, SourcePos pos);
int collect_arrow(Run *run, Scope *scope, const Node *node, Value *ret_value);

/* Lets each collector look at the catalog once more: 1 if any found something new, 0 if none did, or -1. */
int collect_all(Run *run, Compiler *compiler);
/* Fails for what realize() named and nothing declared. */
int collect_check_realized(Run *run, Compiler *compiler);
/* Turns the arrows into `before` and `notify` attributes. */
int collect_relate(Run *run, Compiler *compiler);
