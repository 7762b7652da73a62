/* One compile of `agent check`, and what it found. */
#pragma once

#include "apply/job.h"
#include "cli/check/report.h"

typedef struct Definition Definition;

typedef struct Trial {
    FindingList findings; /* Noted, and not yet reported. */
    Str skipped;          /* Why it was not compiled; or empty. */
    StrList depends_on;   /* The keys that it looked up, and the names of its classes. */
    StrList missed;       /* The keys that it did not find, but for those of parameters with a default. */
    bool names_host;      /* As in Site. */
} Trial;

/* The result is in `keeper`. If `optional` is not NULL, the job's class has that definition and is not the
 * site's own, so it is skipped if a parameter has no value. */
Trial trial_run(Run *keeper, Report *report, const Job *job, const Definition *optional);
/* The same for a YAML type by itself. The job names no class. */
Trial trial_run_type(Run *keeper, Report *report, const Job *job, Str type);
