/* A service that is known only by its lines in the process table. */
#pragma once

#include "types/type.h"

/* The resource's regular expression for those lines. */
Str processes_pattern(Run *run, const Resource *resource);
/* 1 if any process matches, or 0. */
int processes_match(Run *run, const Step *step);
/* Sends SIGTERM to each match, and waits up to patience_ms: 1 if none is left, or 0. The agent's own
 * processes and its ancestors are never signalled. */
int processes_end(Run *run, const Step *step, int64_t patience_ms);
