/* Goes through a syntax tree without evaluating it. */
#pragma once

#include "lang/ast.h"

/* 1 to go on to the node's parts, 0 to leave them out, or -1. */
typedef int (*NodeVisitor)(Run *run, void *context, const Node *node);

/* Each node comes before its parts. `node` may be NULL. Definitions and embedded nodes have no parts. */
int node_visit(Run *run, const Node *node, NodeVisitor visitor, void *context);
/* Adds the names of the variables that it mentions, less those of the lambdas around each. */
int node_free_variables(Run *run, const Node *node, StrList *names);
