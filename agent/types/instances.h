/* What exists on the host, as resource titles, for `resources { purge => true }`. Users and groups are listed
 * by sys/accounts.h. Each is removed by a resource of its type with that title and `ensure => absent`. */
#pragma once

#include "types/type.h"

/* A job in some user's crontab. One without a name is given a title that `cron` recognises. */
typedef struct CronInstance {
    Str title;
    Str user;
} CronInstance;

typedef VEC(CronInstance) CronInstanceList;

/* The jobs that no resource in the catalog manages. Give the removing resource its `user` too. */
int cron_unmanaged(Run *run, Host *host, CronInstanceList *ret_jobs);
