/* The text of a user's crontab. A job is named by a comment before it, in Puppet's form, so that each tool
 * finds the other's jobs. */
#pragma once

#include "base/run.h"

#define CRON_TIME_FIELDS 5

typedef struct CronJob {
    Str name;            /* Empty if it has none. */
    StrList environment; /* The settings between its name and its line. */
    Str special;         /* "daily" for @daily; or empty, and it has the time fields. */
    Str times[CRON_TIME_FIELDS];
    Str command;       /* Empty if only the name is left. */
    size_t start, end; /* Its bytes in the text: from its name through its line end. */
    StrList comments;  /* Other lines among those. */
} CronJob;

typedef VEC(CronJob) CronJobList;

/* Lines that it does not understand belong to no job. */
CronJobList crontab_parse(Run *run, Str text);
/* All of its lines, each with its line end. */
Str crontab_format(Run *run, const CronJob *job);
/* The five time fields, or "@daily". */
Str crontab_schedule(Run *run, const CronJob *job);
/* Whether the line is NAME=VALUE. */
bool crontab_is_setting(Str line);
