/* Patterns of files, as Ruby's Dir.glob has them. The order of the matches is their rank in a level. */
#pragma once

#include "base/run.h"

#define GLOB_PATTERN_SIZE_MAX (4 * KIB)
/* A name with none of these matches only itself. */
#define GLOB_SPECIALS "\\*?[{"

/* Files, folders and links, also those that lead nowhere. The pattern must be within that size. */
StrList glob_expand(Run *run, Str pattern);
/* The pattern that matches only this path. */
Str glob_escape(Run *run, Str path);
