/* The everyday functions of the module puppetlabs-stdlib, for sites that have no such module, or no Ruby. */
#pragma once

#include "lang/function.h"
#include "lang/modules.h"

/* `name` may start with "stdlib::". NULL if it is none of them. A Call's context is its Scope. */
const Function *stdlib_find(Str name);
/* Adds their names, for suggestions. */
void stdlib_list_names(Run *run, StrList *names);
/* Whether a file is one of the module stdlib. */
bool stdlib_holds_file(Run *run, ModulePath *modules, const char *path);
