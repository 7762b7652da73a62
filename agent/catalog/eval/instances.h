/* The instances of types that are defined in YAML. */
#pragma once

#include "catalog/eval/scope.h"

/* How deep they may be inside each other. */
#define INSTANCES_DEPTH_MAX 100
/* Of one that is inside another of its type. A title that doubles would fill the memory before that depth. */
#define INSTANCES_TITLE_MAX 65536

bool instances_is_yaml(const DeclaredType *type);
/* Fails if an instance with this title, declared now, would be part of a recursion that has no end. */
int instances_check_nesting(Run *run, Compiler *compiler, const DeclaredType *type, Value title,
                            SourcePos pos);
/* For a step that the catalog has just refused: adds the remedy to the error, if another instance of the same
 * type has the step already. Returns -1. */
int instances_explain_duplicate(Run *run, const Catalog *catalog, const Resource *step);

/* Evaluates the one instance of CompileInput.tried_type. */
int instances_try(Run *run, Compiler *compiler);
/* Whether it is that one. Its title, and the parameters that have no default, are not known. What needs them
 * fails as if after an earlier error, and so without a word. */
bool instances_is_tried(const Scope *scope);
