/* Renders EPP templates. */
#pragma once

#include "catalog/eval/scope.h"

/* `arguments` may be NULL. If `isolated`, the template sees only the node's and the top scope.
 * The result is a string, which is Sensitive if anything printed was. */
int epp_render(Run *run, Scope *scope, const Template *template, Str name, const Hash *arguments,
               bool isolated, Value *ret_value);
/* Adds to the output of the template that is being rendered. */
int epp_print(Run *run, Compiler *compiler, Value value);
