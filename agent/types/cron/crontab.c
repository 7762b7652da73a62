#include "types/cron/crontab.h"

#include "base/buf.h"

#include <ctype.h>

#define NAME_MARK "Puppet Name: "
/* How far into a comment a disabled job is looked for. */
#define DISABLING_TEXT_MAX ((size_t)200)

/* setting: (word | quoted) "=" value */
bool crontab_is_setting(Str line)
{
    Str name, value, word;
    if (!str_cut(line, STR("="), &name, &value))
        return false;
    name = str_trim(name);
    if (name.len == 0 || name.ptr[0] == '#')
        return false;
    if (name.ptr[0] == '"' || name.ptr[0] == '\'')
        return name.len > 1 && name.ptr[name.len - 1] == name.ptr[0];
    return str_next_word(&name, &word) && name.len == 0;
}

static Str name_in(Str line)
{
    Str before, name;
    bool marked = str_starts_with(str_trim(line), STR("#")) && str_cut(line, STR(NAME_MARK), &before, &name);
    return marked ? str_trim(name) : STR("");
}

static bool starts_like_job(Str text)
{
    return text.len > 0 && (isdigit((unsigned char)text.ptr[0]) || text.ptr[0] == '*' || text.ptr[0] == '@');
}

/* Changes the job only if the line is one. */
static bool parse_job_line(Str line, CronJob *job)
{
    CronJob parsed = *job;
    line = str_trim(line);
    if (!starts_like_job(line) || crontab_is_setting(line))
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

/* Tells a schedule from prose that has a number or an @ in it. */
static bool has_likely_schedule(const CronJob *job)
{
    if (job->special.len)
        return str_is(job->special, "reboot") || str_is(job->special, "midnight") ||
               str_ends_with(job->special, STR("ly"));
    return starts_like_job(job->times[1]) && starts_like_job(job->times[2]);
}

/* The command of a job that is commented out, with any words before it; or empty. */
static Str disabled_command_in(Str comment)
{
    for (size_t at = 1; at < MIN_OF(comment.len, DISABLING_TEXT_MAX); at++) {
        CronJob job = {0};
        if (!isalnum((unsigned char)comment.ptr[at - 1]) && starts_like_job(str_skip(comment, at)) &&
            parse_job_line(str_skip(comment, at), &job) && has_likely_schedule(&job))
            return job.command;
    }
    return STR("");
}

/* For a line between a name and the next job. */
static void add_to_gap(Run *run, CronJob *job, Str line, size_t start)
{
    vec_push(run, &job->comments, line);
    if (job->gap == CRON_GAP_DISABLED_JOB)
        return;
    job->disabled_command = disabled_command_in(line);
    CronGap gap = job->disabled_command.len ? CRON_GAP_DISABLED_JOB
                  : str_trim(line).len      ? CRON_GAP_COMMENT
                                            : CRON_GAP_BLANK;
    if (gap == CRON_GAP_DISABLED_JOB && job->comments.count == 1) {
        job->name_end = start;
        job->name_settings = job->environment.count;
    }
    job->gap = MAX_OF(job->gap, gap);
}

static CronJob name_alone(const CronJob *job)
{
    CronJob name = {.name = job->name, .start = job->start, .end = job->name_end, .gap = job->gap};
    name.environment = (StrList){.items = job->environment.items, .count = job->name_settings};
    return name;
}

void crontab_split(const CronJob *job, CronJob *ret_name, CronJob *ret_job)
{
    CronJob unnamed = {.special = job->special,
                       .command = job->command,
                       .start = job->line_start,
                       .end = job->end,
                       .has_returns = job->has_returns};
    memcpy(unnamed.times, job->times, sizeof unnamed.times);
    *ret_name = name_alone(job);
    *ret_job = unnamed;
}

CronJobList crontab_parse(Run *run, Str text)
{
    CronJobList jobs = {0};
    CronJob job = {0};
    for (Str rest = text, line; str_next_line(&rest, &line);) {
        size_t start = (size_t)(line.ptr - text.ptr), end = text.len - rest.len;
        bool has_return = end - start > line.len + 1;
        if (name_in(line).len) {
            if (job.name.len)
                vec_push(run, &jobs, name_alone(&job));
            job = (CronJob){.name = name_in(line), .start = start, .name_end = end};
        } else if (parse_job_line(line, &job)) {
            job.start = job.name.len ? job.start : start;
            job.line_start = start;
            job.end = end;
            job.has_returns |= has_return;
            vec_push(run, &jobs, job);
            job = (CronJob){0};
        } else if (job.name.len && crontab_is_setting(line)) {
            vec_push(run, &job.environment, line);
            job.has_returns |= has_return;
        } else if (job.name.len) {
            add_to_gap(run, &job, line, start);
        }
    }
    if (job.name.len)
        vec_push(run, &jobs, name_alone(&job));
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
