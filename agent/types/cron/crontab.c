#include "types/cron/crontab.h"

#include "base/buf.h"

#include <ctype.h>

#define NAME_MARK "Puppet Name: "

bool crontab_is_setting(Str line)
{
    Str name, value;
    if (!str_cut(line, STR("="), &name, &value))
        return false;
    name = str_trim(name);
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) && name.ptr[i] != '_')
            return false;
    return name.len > 0;
}

static Str name_in(Str line)
{
    Str before, name;
    bool marked = str_starts_with(str_trim(line), STR("#")) && str_cut(line, STR(NAME_MARK), &before, &name);
    return marked ? str_trim(name) : STR("");
}

/* Changes the job only if the line is one. */
static bool parse_job_line(Str line, CronJob *job)
{
    CronJob parsed = *job;
    line = str_trim(line);
    if (str_starts_with(line, STR("#")) || crontab_is_setting(line))
        return false;
    if (str_starts_with(line, STR("@"))) {
        str_next_word(&line, &parsed.special);
        parsed.special = str_skip(parsed.special, 1);
        if (!parsed.special.len)
            return false;
    }
    for (size_t i = 0; !parsed.special.len && i < CRON_TIME_FIELDS; i++)
        if (!str_next_word(&line, &parsed.times[i]))
            return false;
    parsed.command = str_trim(line);
    if (parsed.command.len)
        *job = parsed;
    return parsed.command.len > 0;
}

/* A name that no job follows owns only its own line. */
static void add_bare_name(Run *run, CronJobList *jobs, const CronJob *job)
{
    if (job->name.len)
        vec_push(run, jobs, (CronJob){.name = job->name, .start = job->start, .end = job->end});
}

CronJobList crontab_parse(Run *run, Str text)
{
    CronJobList jobs = {0};
    CronJob job = {0};
    for (Str rest = text, line; str_next_line(&rest, &line);) {
        size_t start = (size_t)(line.ptr - text.ptr), end = text.len - rest.len;
        if (name_in(line).len) {
            add_bare_name(run, &jobs, &job);
            job = (CronJob){.name = name_in(line), .start = start, .end = end};
        } else if (parse_job_line(line, &job)) {
            job.start = job.name.len ? job.start : start;
            job.end = end;
            vec_push(run, &jobs, job);
            job = (CronJob){0};
        } else if (job.name.len) {
            StrList *list = crontab_is_setting(line) ? &job.environment : &job.comments;
            vec_push(run, list, line);
        }
    }
    add_bare_name(run, &jobs, &job);
    return jobs;
}

Str crontab_schedule(Run *run, const CronJob *job)
{
    if (job->special.len)
        return str_concat(run, STR("@"), job->special);
    StrList times = {0};
    for (size_t i = 0; i < CRON_TIME_FIELDS; i++)
        vec_push(run, &times, job->times[i].len ? job->times[i] : STR("*"));
    return str_join(run, &times, STR(" "));
}

static void add_line(Buf *out, Str start, Str rest)
{
    buf_add(out, start);
    buf_add(out, rest);
    buf_add_char(out, '\n');
}

Str crontab_format(Run *run, const CronJob *job)
{
    Buf out = {.run = run};
    FOR_EACH (comment, &job->comments)
        add_line(&out, *comment, STR(""));
    if (job->name.len)
        add_line(&out, STR("# " NAME_MARK), job->name);
    FOR_EACH (setting, &job->environment)
        add_line(&out, *setting, STR(""));
    if (job->command.len)
        add_line(&out, str_concat(run, crontab_schedule(run, job), STR(" ")), job->command);
    return buf_str(&out);
}
