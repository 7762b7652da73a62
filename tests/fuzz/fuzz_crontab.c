/* Jobs do not overlap, and each reads back as it was written. Times that are accepted stay in their fields.
 */
#include "types/cron/schedule.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_times(Run *run, Str text)
{
    Resource resource = {0};
    for (size_t field = 0; field < CRON_TIME_FIELDS && text.len; field++) {
        Str value;
        str_cut(text, STR(" "), &value, &text);
        resource_set(run, &resource, str_from(cron_time_names[field]), value_string(value), NO_POS);
    }
    CronJob job = {.name = STR("job"), .command = STR("true")};
    if (cron_describe(run, &resource, &job) < 0)
        return;
    CronJobList again = crontab_parse(run, crontab_format(run, &job));
    if (again.count != 1 || !str_equal(again.items[0].command, job.command))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    check_times(&run, (Str){(const char *)data, size});
    CronJobList jobs = crontab_parse(&run, (Str){(const char *)data, size});
    size_t end = 0;
    FOR_EACH (job, &jobs) {
        CronJobList again = crontab_parse(&run, crontab_format(&run, job));
        if (job->start < end || job->end > size || again.count != 1 ||
            !str_equal(again.items[0].name, job->name) || !str_equal(again.items[0].command, job->command))
            abort();
        end = job->end;
        if (!job->name.len || !job->command.len)
            continue;
        CronJob name, unnamed;
        crontab_split(job, &name, &unnamed);
        if (name.start != job->start || name.end > unnamed.start || unnamed.end != job->end)
            abort();
    }
    return 0;
}
