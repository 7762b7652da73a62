/* The names that a request carries: classes, and the uuid of a configuration. */
#pragma once

#include "base/run.h"

#define NAME_SIZE_MAX 255

/* Puppet's class for what a manifest declares outside any other. */
#define NAME_OF_MAIN_CLASS "main"

bool name_is_class(Str name);
/* As the catalog has it: in lower case, with no leading "::". */
Str name_of_class(Run *run, Str name);
/* Letters, digits, and "-_.": a UUID, or a site's own name for a version, such as a commit's id. */
bool name_is_identifier(Str name);
/* A random UUID whose first bit is clear: sysinv reads that bit as "reboot required". */
const char *name_make_config_uuid(Run *run);
