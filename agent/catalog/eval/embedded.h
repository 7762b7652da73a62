/* What the nodes of a YAML class may ask of the evaluator. */
#pragma once

#include "lang/datatype.h"

typedef struct Scope Scope;

Variables scope_variables(Scope *scope);

/* Renders the EPP file with the scope in sight. Parameters that the template declares take the variables of
 * the same names. The result is a string, or a Sensitive one. */
int epp_render_in_scope(Run *run, Scope *scope, const char *path, SourcePos pos, Value *ret_value);
