/* What `agent check` has found, and how it says so. */
#pragma once

#include "catalog/compile.h"
#include "cli/command.h"

/* Its text is masked already, since the run that knew the secrets may be gone. */
typedef struct Finding {
    bool is_error, unsupported;
    Str file;
    uint32_t line, column;
    Str message;
    Str full; /* With the place, the source line and the notes. */
} Finding;

/* A class, the classes that are applied together, a manifest, or the hieradata. */
typedef struct Subject {
    Str name;
    bool is_class;
    Str skipped; /* Why it could not be checked; or empty. */
    VEC(const Finding *) findings;
} Subject;

typedef struct Report {
    Run *run; /* Which outlives the runs that find things. */
    const Args *args;
    VEC(Subject *) subjects;
    Map findings; /* By place and message, so that each is shown once however many classes meet it. */
} Report;

Subject *report_begin(Report *report, Str name, bool is_class);
/* `finder` is the run that the error or text belongs to. */
void report_error(Report *report, Subject *subject, Run *finder, const Error *error);
void report_warning(Report *report, Subject *subject, Run *finder, SourcePos pos, Str message);
/* Prints a class's line. */
int report_end(Report *report, const Subject *subject);
/* Prints the summary or the JSON, writes --junit, and gives the exit status or -1. */
int report_finish(Report *report);
