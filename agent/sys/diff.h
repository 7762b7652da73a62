/* Unified diffs, which `patch` accepts. */
#pragma once

#include "base/run.h"

/* Larger content is said to differ, and not shown. */
#define DIFF_SIZE_MAX (4 * MIB)
#define DIFF_CONTEXT_LINES ((size_t)3)

/* Empty if the two are the same. Content with a NUL, or too large, gives one line that says so.
 * The labels follow "---" and "+++": a path, or "/dev/null" for a side that does not exist. Nothing is
 * masked. */
Str diff_unified(Run *run, const char *old_label, Str old_content, const char *new_label, Str new_content);
/* The same of a part of the two, which has that many lines above it in both. */
Str diff_unified_part(Run *run, const char *old_label, Str old_content, const char *new_label,
                      Str new_content, size_t lines_above);
