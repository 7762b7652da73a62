/* A user's crontab as crontab(1) lists it. */
#pragma once

#include "types/command.h"

typedef struct CronListing {
    Str text;
    void *parsed; /* For the caller. It is NULL until the caller sets it, and again for each new text. */
} CronListing;

/* It is empty for a user who does not exist or has none. The last listing is given again only if no step has
 * acted since, and the spool still has its text. */
int cron_listing_read(Run *run, const Step *step, const char *user, CronListing **ret_listing);
/* `crontab` for that user, with one more argument. */
int cron_listing_command(Run *run, const Step *step, const char *user, const char *operand,
                         Command *ret_command);
