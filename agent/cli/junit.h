/* JUnit XML, for CI systems to show. */
#pragma once

#include "apply/outcome.h"
#include "cli/command.h"

typedef struct JunitCase {
    Str group; /* Its class. */
    Str name;
    Str failure; /* Empty if it did not fail. Its first line is the summary. */
    Str skipped; /* The reason; empty if it ran. */
    Str output;
    int64_t duration_ms;
} JunitCase;

typedef VEC(JunitCase) JunitCases;

/* --junit FILE. */
extern const Option junit_options[];

/* A case for each step, and one for a run that did not start. With `fail_on_change`, a change is a failure.
 */
void junit_add_outcome(Run *run, JunitCases *cases, const Outcome *outcome, bool fail_on_change);
/* Writes the file that --junit names, if it was given. Text is masked here. */
int junit_write(Run *run, const Args *args, const JunitCases *cases);
/* Its two halves, for a report that is made in one process and written in another. */
Str junit_render(Run *run, const Args *args, const JunitCases *cases);
int junit_save(Run *run, const Args *args, Str xml);
