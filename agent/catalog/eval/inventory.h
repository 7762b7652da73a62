/* Lists manifests, and the names that the files of modules stand for. */
#pragma once

#include "lang/modules.h"

/* Appends the path of every .pp file in the folder and below it, in the order in which Puppet reads them. */
int inventory_manifests(Run *run, const char *folder, TextList *paths);

/* For suggestions, these append the names that might be meant by `typed`. */

/* Each module's name, and the classes and defined types of the module that it starts with. */
int inventory_manifest_names(Run *run, ModulePath *modules, Str typed, StrList *names);
/* The types written in Ruby, and the aliases of the module that it starts with. */
int inventory_type_names(Run *run, ModulePath *modules, Str typed, StrList *names);
