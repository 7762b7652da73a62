#include "types/cron/schedule.h"

#include "base/dialect.h"
#include "lang/regex.h"
#include "sys/shell.h"
#include "types/params.h"

const char *const cron_time_names[CRON_TIME_FIELDS] = {"minute", "hour", "monthday", "month", "weekday"};

static const struct {
    int64_t least, most;
    const char *names; /* From the least value up. */
} time_ranges[CRON_TIME_FIELDS] = {
    {0, 59, ""},
    {0, 23, ""},
    {1, 31, ""},
    {1, 12, "january february march april may june july august september october november december"},
    {0, 7, "sunday monday tuesday wednesday thursday friday saturday"},
};

#define SHORT_NAME_SIZE 3

/* A month's or a day's name as its number, and anything else as it is. */
static Str without_name(Run *run, size_t field, Str value)
{
    int64_t number = time_ranges[field].least;
    for (Str names = str_from(time_ranges[field].names), name; str_next_word(&names, &name); number++)
        if (str_equal_fold(value, name) || str_equal_fold(value, str_slice(name, 0, SHORT_NAME_SIZE)))
            return str_format(run, "%d", (int)number);
    return value;
}

static Str without_names(Run *run, size_t field, Str value)
{
    Str range, interval, first, last;
    str_cut(value, STR("/"), &range, &interval);
    if (!str_cut(range, STR("-"), &first, &last))
        return without_name(run, field, value);
    Str from = without_name(run, field, first), to = without_name(run, field, last);
    /* Sunday is 0 and 7, and a range that runs backwards matches no day. */
    if (str_is(to, "0") && !str_equal(to, last) && !str_is(from, "0"))
        to = STR("7");
    int64_t low, high;
    if (str_to_int(from, 10, &low) && str_to_int(to, 10, &high) && low > high)
        return value;
    return str_format(run, "%.*s-%.*s%.*s", STR_ARG(from), STR_ARG(to), STR_ARG(str_skip(value, range.len)));
}

static Str schedule_in_numbers(Run *run, CronJob job)
{
    for (size_t field = 0; field < CRON_TIME_FIELDS; field++) {
        StrList values = str_split(run, job.times[field], STR(","));
        FOR_EACH (value, &values)
            *value = without_names(run, field, *value);
        job.times[field] = str_join(run, &values, STR(","));
    }
    return crontab_schedule(run, &job);
}

bool cron_same_schedule(Run *run, const CronJob *one, const CronJob *other)
{
    return str_equal(schedule_in_numbers(run, *one), schedule_in_numbers(run, *other));
}

/* 1 with the value as the crontab has it, or 0 if it is none of this field's. */
static int time_value(Run *run, size_t field, Str value, Str *ret_text)
{
    if (str_has_nul(value))
        return 0;
    *ret_text = str_is(value, "absent") ? STR("*") : without_names(run, field, value);
    int64_t number;
    if (str_to_int(value, 10, &number) &&
        (number < time_ranges[field].least || number > time_ranges[field].most))
        return 0;
    return regex_matches(run, STR("\\A(\\d+|(\\*|\\d+-\\d+)(/\\d+)?)\\z"), *ret_text, NULL);
}

/* The attribute's values, each taken apart at the separator. Empty parts are kept. */
static StrList split_values(Run *run, const Resource *resource, const char *name, Str separator)
{
    StrList values = param_list(run, resource, name), parts = {0};
    FOR_EACH (value, &values) {
        Str rest = *value, part;
        for (bool more = true; more;) {
            more = str_cut(rest, separator, &part, &rest);
            vec_push(run, &parts, part);
        }
    }
    return parts;
}

static int describe_time(Run *run, const Resource *resource, size_t field, CronJob *job)
{
    const char *name = cron_time_names[field];
    /* Puppet's built-in type writes "05" as 5, and the module's as it is. */
    bool drops_zeros = !resource->from_yaml && dialect_has(run, DIALECT_CORE_TYPES_BUILT_IN);
    StrList values = split_values(run, resource, name, STR(","));
    FOR_EACH (value, &values) {
        Str given = str_trim(*value);
        int valid = time_value(run, field, given, value);
        if (valid <= 0)
            return valid < 0 ? -1
                             : error_set(run, param_pos(resource, name), "'%.*s' is not a valid %s",
                                         STR_ARG(given), name);
        int64_t number;
        if (drops_zeros && str_to_int(*value, 10, &number))
            *value = str_format(run, "%d", (int)number);
    }
    if (!values.count)
        return 0;
    job->times[field] = str_join(run, &values, STR(","));
    if (str_is(job->times[field], "*"))
        return 0;
    if (param_is_set(resource, "special") && !param_is(run, resource, "special", "absent"))
        return error_set(run, param_pos(resource, name), "a job cannot have both 'special' and '%s'", name);
    job->special = STR("");
    return 0;
}

/* cron ends a command at a bare '%', and treats backslashes in ways that differ between its versions. */
static int describe_command(Run *run, const Resource *resource, CronJob *job)
{
    Str command = str_trim(param_str(run, resource, "command"));
    if (resource->from_yaml && value_unwrap(resource_get(resource, "command")).kind == VALUE_ARRAY) {
        StrList words = param_list(run, resource, "command");
        FOR_EACH (word, &words)
            if (str_contains(*word, STR("\\")))
                return error_set(run, param_pos(resource, "command"),
                                 "cron cannot pass on a backslash in an argument");
            else
                *word = str_replace(run, shell_quote(run, *word), STR("%"), STR("\\%"));
        command = str_join(run, &words, STR(" "));
    }
    if (!command.len || str_has_nul(command) || str_contains(command, STR("\n")) ||
        str_contains(command, STR("\r")))
        return error_set(run, param_pos(resource, "command"), "a cron job's 'command' must be one line");
    job->command = command;
    return 0;
}

static int describe_environment(Run *run, const Resource *resource, CronJob *job)
{
    StrList settings = split_values(run, resource, "environment", STR("\n"));
    job->environment = (StrList){0};
    FOR_EACH (setting, &settings) {
        if (str_ends_with(*setting, STR("\r")))
            setting->len--;
        if (crontab_is_setting(*setting) && !str_has_nul(*setting) && !str_contains(*setting, STR("\r")))
            vec_push(run, &job->environment, *setting);
        else if (str_trim(*setting).len && !str_is(*setting, "absent"))
            return error_set(run, param_pos(resource, "environment"),
                             "each line of 'environment' must be NAME=value");
    }
    return 0;
}

int cron_describe(Run *run, const Resource *resource, CronJob *job)
{
    if (param_is_set(resource, "special"))
        job->special =
            param_is(run, resource, "special", "absent") ? STR("") : param_str(run, resource, "special");
    for (size_t field = 0; field < CRON_TIME_FIELDS; field++)
        TRY(describe_time(run, resource, field, job));
    if (param_is_set(resource, "command"))
        TRY(describe_command(run, resource, job));
    return param_is_set(resource, "environment") ? describe_environment(run, resource, job) : 0;
}
