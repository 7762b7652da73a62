/* Late values: those that are made of what a command will register.
 *
 * To read `$registered` during the compile is an error, and so is to read a variable that holds a late value.
 * Where a value can wait, late_evaluate takes that error and gives a Deferred in its place, which stands for
 * the expression and its scope. When a step's turn has come the expression is evaluated again, and the same
 * reads succeed. So no operator or function ever meets a stand-in, and a title or a loop refuses one with no
 * code of its own. */
#pragma once

#include "catalog/eval/scope.h"
#include "catalog/registration.h"

/* Like evaluate, but the result may be late. */
int late_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value);
/* The same for an attribute. One that orders or names its resource cannot wait. */
int late_evaluate_attribute(Run *run, Scope *scope, const Operation *operation, Value *ret_value);

bool late_is(const Compiler *compiler, Value value);
bool late_holds(Run *run, const Compiler *compiler, Value value);
/* Adds what the late values in it are made of, each once. */
void late_add_sources(Run *run, const Compiler *compiler, Value value, RegistrationList *sources);
/* The late value must fit the parameter, once it is known. */
void late_expect(Run *run, Scope *scope, Value late, const Parameter *parameter, Str callee);

/* For the scope: `$registered`, and a variable's late value. */
int late_read_registered(Run *run, Scope *scope, Value *ret_value);
int late_read(Run *run, Compiler *compiler, Value late, Value *ret_value);

/* What it comes to, for an attribute. What is made of a secret output is Sensitive. */
int late_resolve(Run *run, Compiler *compiler, Value late, Value *ret_value);
/* The same for a `when`, which is never shown. */
int late_test(Run *run, Compiler *compiler, Value late, Value *ret_value);
/* If one of those has just failed because a command has not run, its registration; else NULL. */
const Registration *late_take_lacking(Compiler *compiler);
/* Each is evaluated again when it is next needed. */
void late_forget(Compiler *compiler);
