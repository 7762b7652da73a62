/* The text of a user's crontab. A job is named by a comment before it, in Puppet's form, so that each tool
 * finds the other's jobs. */
#pragma once

#include "base/run.h"

#define CRON_SPOOL_PATH "/var/spool/cron/crontabs"
#define CRON_TIME_FIELDS 5

/* What stands between a name and the next job, other than settings. Each casts more doubt on the job being
 * the named one than those before it. */
typedef enum CronGap { CRON_GAP_NONE, CRON_GAP_COMMENT, CRON_GAP_BLANK, CRON_GAP_DISABLED_JOB } CronGap;

typedef struct CronJob {
    Str name;            /* Empty if it has none. */
    StrList environment; /* The settings between its name and its line. */
    Str special;         /* "daily" for @daily; or empty, and it has the time fields. */
    Str times[CRON_TIME_FIELDS];
    Str command;       /* Empty if only the name is left. */
    size_t start, end; /* Its bytes in the text: from its name through its line end. */
    StrList comments;  /* Other lines among those. */
    bool has_returns;  /* One of its lines ends in CRLF, and cron takes the CR as text. */
    CronGap gap;
    Str disabled_command; /* Of the first commented-out job in the gap. */
    /* For crontab_split: where the name's own lines end, with how many settings, and where the job's starts.
     */
    size_t name_end, name_settings, line_start;
} CronJob;

typedef VEC(CronJob) CronJobList;

/* Lines that it does not understand belong to no job. */
CronJobList crontab_parse(Run *run, Str text);
/* Takes a named job apart, into a name with no job and a job with no name. The name keeps the settings above
 * a commented-out job. */
void crontab_split(const CronJob *job, CronJob *ret_name, CronJob *ret_job);
/* All of its lines, each with its line end. */
Str crontab_format(Run *run, const CronJob *job);
/* The five time fields, or "@daily". */
Str crontab_schedule(Run *run, const CronJob *job);
/* Whether the line is NAME=VALUE. */
bool crontab_is_setting(Str line);
