/* Unified diffs, which `patch` accepts. */
#pragma once

#include "base/run.h"

/* Larger content is said to differ, and not shown. */
#define DIFF_SIZE_MAX (4 * MIB)

/* Empty if the two are the same. Content with a NUL, or too large, gives one line that says so.
 * The labels follow "---" and "+++": a path, or "/dev/null" for a side that does not exist. Nothing is
 * masked. */
Str diff_unified(Run *run, const char *old_label, Str old_content, const char *new_label, Str new_content);
