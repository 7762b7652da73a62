/* The last phase of a compile: relationships, overrides, checks, and the catalog without what stayed virtual.
 */
#pragma once

#include "catalog/eval/compiler.h"

int finish_catalog(Run *run, Compiler *compiler, Catalog **ret_catalog);
