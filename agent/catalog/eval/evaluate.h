/* The one evaluator, of manifests, EPP templates and YAML classes. Every error gets a place. */
#pragma once

#include "catalog/eval/scope.h"

/* NULL gives undef. */
int evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value);
/* Appends the value of each node, with splats spread. */
int evaluate_list(Run *run, Scope *scope, const NodeList *nodes, Array *values);
int evaluate_type(Run *run, Scope *scope, const Node *node, const DataType **ret_type);
/* Runs the body of a class, defined type or node. Under `agent check` it goes on after a failed statement. */
int evaluate_statements(Run *run, Scope *scope, const Node *body);

/* The items of nested arrays. Any other value, undef too, is the only item. */
const Array *evaluate_items(Run *run, Value value);
/* Whether the node is the variable `$facts`, which is not to be gathered whole if that can be helped. */
bool node_is_facts(const Node *node);
