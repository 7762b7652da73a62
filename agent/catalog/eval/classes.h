/* Declares classes and nodes, and evaluates their bodies and those of defined resources. */
#pragma once

#include "catalog/eval/declare.h"

/* As `include`: puts them all in the catalog, then evaluates each that has not been. Appends their
 * resources to `included`. */
int classes_include(Run *run, Scope *scope, const StrList *names, SourcePos pos, ResourceList *included);
/* As `class { name: ... }`. */
int classes_declare(Run *run, Scope *scope, const ResourceTerms *terms, Str name);
/* The same without evaluating it, so that several can have their parameters before one includes another. */
int classes_add(Run *run, Scope *scope, const ResourceTerms *terms, Str name, Resource **ret_class);

/* Makes the main stage, the main class and the top scope. */
int classes_open_main(Run *run, Compiler *compiler);
/* The class `settings` is in every catalog. If the site's manifest defines it, it is evaluated first of all.
 */
int classes_evaluate_settings(Run *run, Compiler *compiler);
/* Evaluates the node definition for this host, if there are any, and gives its scope or else the top one. */
int classes_evaluate_node(Run *run, Compiler *compiler, Scope **ret_scope);
/* Evaluates a class, node or defined resource, unless that has begun. */
int classes_evaluate(Run *run, Compiler *compiler, Resource *resource);

/* Adds the containment edge, unless it is there. */
void classes_contain(Run *run, Resource *container, Resource *resource);
