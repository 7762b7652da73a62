/* A cron resource's attributes as a job. */
#pragma once

#include "types/cron/crontab.h"
#include "types/type.h"

/* The attributes, in the order of a crontab's fields. */
extern const char *const cron_time_names[CRON_TIME_FIELDS];

/* Lays what the resource gives over *job, and leaves the rest. Fails on a value that cron would not take. */
int cron_describe(Run *run, const Resource *resource, CronJob *job);
/* A day or a month is the same by name and by number. */
bool cron_same_schedule(Run *run, const CronJob *one, const CronJob *other);
