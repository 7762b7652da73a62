/* Jobs do not overlap, and each reads back as it was written. */
#include "types/cron/crontab.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    CronJobList jobs = crontab_parse(&run, (Str){(const char *)data, size});
    size_t end = 0;
    FOR_EACH (job, &jobs) {
        CronJobList again = crontab_parse(&run, crontab_format(&run, job));
        if (job->start < end || job->end > size || again.count != 1 ||
            !str_equal(again.items[0].name, job->name) || !str_equal(again.items[0].command, job->command))
            abort();
        end = job->end;
    }
    return 0;
}
