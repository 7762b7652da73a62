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
    Str full;      /* With the place, the source line and the notes. */
    StrList hosts; /* Those that it arises for, as "host web-2"; empty if it does for all. */
    bool is_reported;
} Finding;

typedef VEC(Finding *) FindingList;

bool finding_list_has(const FindingList *findings, const Finding *finding);

/* A class, the classes that are applied together, a manifest, or the hieradata. */
typedef struct Subject {
    Str name;
    bool is_class;
    Str skipped; /* Why it could not be checked; or empty. */
    Str whole;   /* The class that it works only as a part of; or empty. */
    FindingList findings;
} Subject;

typedef struct Report {
    Run *run; /* Which outlives the runs that find things. */
    const Args *args;
    VEC(Subject *) subjects;
    Map findings; /* By place and message, so that each is shown once however many classes meet it. */
    FindingList reported;
    Map used_types; /* The places of the YAML types that a checked class has used. */
} Report;

Subject *report_begin(Report *report, Str name, bool is_class);
/* `finder` is the run that the error or text belongs to. */
void report_error(Report *report, Subject *subject, Run *finder, const Error *error);
void report_warning(Report *report, Subject *subject, Run *finder, SourcePos pos, Str message);
/* Those two in two steps, for what may turn out to be no fault. The same fault gives the same Finding. */
Finding *report_note(Report *report, Run *finder, const Error *error, bool is_error);
/* `whom` says for people which of the hosts it arises for; both are empty if that is all of them. */
void report_finding(Report *report, Subject *subject, Finding *finding, StrList hosts, Str whom);
/* Prints a class's line. */
int report_end(Report *report, const Subject *subject);
/* Prints the summary or the JSON, writes --junit, and gives the exit status or -1. */
int report_finish(Report *report);
