#include "types/schedule.h"

#include "base/clock.h"
#include "catalog/puppet_conf.h"
#include "state/db.h"
#include "sys/content.h"
#include "types/generate.h"
#include "types/params.h"

#include <time.h>

#define TABLE_NAME STR("schedule")
#define PRUNED_NAME STR("schedule pruned")
/* Starts the names under which the state has the time, in seconds, at which each step was last taken. */
#define STATE_PREFIX "taken "

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY, MONTH = 30 * DAY };
enum { DAYS_IN_WEEK = 7, EVERY_DAY = (1 << DAYS_IN_WEEK) - 1 };
/* After this long every period is over, so the time need not be kept. */
enum { MEMORY = 32 * DAY };

static const ParamSpec schedule_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "What the metaparameter `schedule` calls it."},
    {"period", PARAM_ENUM, PARAM_EARLY, .choices = "hourly|daily|weekly|monthly|never",
     .help = "How often a step may be taken. By default, in every run."},
    {"periodmatch", PARAM_ENUM, PARAM_EARLY, .choices = "distance|number",
     .help = "`distance`, the default, waits for a whole period. `number` waits for another hour, day, week "
             "or month of the calendar."},
    {"range", PARAM_STRING, PARAM_LIST | PARAM_EARLY,
     .help = "The local times between which a step may be taken, such as `2 - 4` or `22:30 - 01:00`."},
    {"repeat", PARAM_INTEGER, PARAM_EARLY,
     .help = "How many times in a period a step may be taken; 1 by default."},
    {"weekday", PARAM_STRING, PARAM_LIST | PARAM_EARLY,
     .help = "The days on which a step may be taken, or on which a range starts: `Mon`, `Monday`, or 0 for "
             "Sunday to 6."},
};

/* In seconds since midnight. One that does not end after its start ends on the next day. */
typedef struct Range {
    int64_t start, end;
} Range;

typedef struct Schedule {
    VEC(Range) ranges;
    unsigned weekdays; /* A bit for each, from Sunday. */
    bool is_never, goes_by_calendar;
    int64_t period, repeat; /* The period is in seconds, and 0 if there is none. */
} Schedule;

/* A step that has a schedule. */
typedef struct Timing {
    Schedule schedule;
    time_t taken;   /* 0 if it never was. */
    time_t decided; /* When is_due was found; 0 until then. */
    bool is_due;
} Timing;

/* Reading. */

static bool read_period(Str name, Schedule *schedule)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } periods[] = {{"hourly", HOUR}, {"daily", DAY}, {"weekly", WEEK}, {"monthly", MONTH}};
    schedule->is_never = str_is(name, "never");
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (str_is(name, periods[i].name))
            schedule->period = periods[i].seconds;
    return schedule->is_never || schedule->period;
}

/* HOUR[:MINUTE[:SECOND]] */
static bool read_time(Run *run, Str text, int64_t *ret_seconds)
{
    static const int64_t units[] = {HOUR, MINUTE, 1}, highest[] = {23, 59, 60};
    StrList fields = str_split(run, str_trim(text), STR(":"));
    if (fields.count == 0 || fields.count > COUNT_OF(units))
        return false;
    *ret_seconds = 0;
    for (size_t i = 0; i < fields.count; i++) {
        int64_t number;
        if (!str_to_int(fields.items[i], 10, &number) || number < 0 || number > highest[i])
            return false;
        *ret_seconds += number * units[i];
    }
    return true;
}

static bool read_weekday(Str text, unsigned *weekdays)
{
    static const char *const names[DAYS_IN_WEEK][4] = {
        {"0", "sun", "sunday"},
        {"1", "mon", "monday"},
        {"2", "tue", "tues", "tuesday"},
        {"3", "wed", "wednes", "wednesday"},
        {"4", "thu", "thurs", "thursday"},
        {"5", "fri", "friday"},
        {"6", "sat", "satur", "saturday"},
    };
    for (size_t day = 0; day < DAYS_IN_WEEK; day++)
        for (size_t i = 0; i < COUNT_OF(names[day]) && names[day][i]; i++)
            if (str_equal_fold(text, str_from(names[day][i]))) {
                *weekdays |= 1U << day;
                return true;
            }
    return false;
}

static int read_schedule(Run *run, const Resource *resource, Schedule *ret_schedule)
{
    Schedule schedule = {.weekdays = param_is_set(resource, "weekday") ? 0 : EVERY_DAY,
                         .goes_by_calendar = param_is(run, resource, "periodmatch", "number"),
                         .repeat = param_integer(resource, "repeat", 1)};
    read_period(param_str(run, resource, "period"), &schedule);
    if (schedule.repeat < 1 || (schedule.repeat > 1 && schedule.goes_by_calendar))
        return error_set(run, param_pos(resource, "repeat"), "'repeat' must be %s",
                         schedule.goes_by_calendar ? "1 where 'periodmatch' is number" : "1 or more");
    StrList ranges = param_list(run, resource, "range"), weekdays = param_list(run, resource, "weekday");
    FOR_EACH (text, &ranges) {
        Str start, end;
        Range range;
        if (!str_cut(*text, STR("-"), &start, &end) || !read_time(run, start, &range.start) ||
            !read_time(run, end, &range.end))
            return error_set(run, param_pos(resource, "range"),
                             "'range' must be two times of day, such as '2 - 4:30', not '%.*s'",
                             STR_ARG(*text));
        vec_push(run, &schedule.ranges, range);
    }
    FOR_EACH (text, &weekdays)
        if (!read_weekday(*text, &schedule.weekdays))
            return error_set(run, param_pos(resource, "weekday"), "'%.*s' is not a day of the week",
                             STR_ARG(*text));
    *ret_schedule = schedule;
    return 0;
}

/* Puppet has one for each period, and `puppet`, which is twice an hour. */
static bool read_default_schedule(Str name, Schedule *ret_schedule)
{
    bool is_puppet = str_is(name, "puppet");
    *ret_schedule = (Schedule){.weekdays = EVERY_DAY, .repeat = is_puppet ? 2 : 1};
    return read_period(is_puppet ? STR("hourly") : name, ret_schedule);
}

/* Matching. */

static bool allows_day(const Schedule *schedule, int weekday)
{
    return schedule->weekdays & 1U << (weekday + DAYS_IN_WEEK) % DAYS_IN_WEEK;
}

static bool is_within_hours(const Schedule *schedule, const struct tm *now)
{
    int64_t time = now->tm_hour * HOUR + now->tm_min * MINUTE + now->tm_sec;
    FOR_EACH (range, &schedule->ranges) {
        bool passes_midnight = range->end <= range->start;
        if (time >= range->start && (passes_midnight || time < range->end) &&
            allows_day(schedule, now->tm_wday))
            return true;
        if (passes_midnight && time < range->end && allows_day(schedule, now->tm_wday - 1))
            return true;
    }
    return schedule->ranges.count == 0 && allows_day(schedule, now->tm_wday);
}

static bool period_is_over(const Schedule *schedule, time_t taken, time_t time, const struct tm *now)
{
    /* A time in the future says only that the clock was set back. */
    if (!schedule->period || !taken || taken > time || time - taken > MEMORY)
        return true;
    if (!schedule->goes_by_calendar)
        return time - taken >= schedule->period / schedule->repeat;
    struct tm then;
    localtime_r(&taken, &then);
    switch (schedule->period) {
    case HOUR:
        return then.tm_hour != now->tm_hour || then.tm_yday != now->tm_yday;
    case DAY:
        return then.tm_yday != now->tm_yday;
    case WEEK:
        /* The margin is for the times of day, and for summer time. */
        return then.tm_wday > now->tm_wday || time - taken > (now->tm_wday - then.tm_wday + 2) * (time_t)DAY;
    default:
        return then.tm_mon != now->tm_mon;
    }
}

/* Steps. */

/* A digest, since a title may hold a secret. */
static const char *state_name(Run *run, const Resource *resource)
{
    Digest digest = digest_of_text(str_from(resource_label(run, resource)));
    return text_format(run, STATE_PREFIX "%s", digest_text(run, &digest));
}

static Timing *timing_of(Run *run, const Host *host, const Resource *resource)
{
    const Map *timings = map_get(&host->caches, TABLE_NAME);
    return timings ? map_get(timings, str_from(resource_label(run, resource))) : NULL;
}

int schedule_prepare(Run *run, Host *host, const Resource *resource)
{
    if (!param_is_set(resource, "schedule"))
        return 0;
    const Hash *settings = host->site->conf.values;
    Timing *timing = NEW(run, Timing);
    map_set(run, host_table(run, host, TABLE_NAME), str_from(resource_label(run, resource)), timing);
    if (puppet_conf_is_on(settings, "ignoreschedules")) {
        timing->schedule.weekdays = EVERY_DAY;
        return 0;
    }

    Str name = param_str(run, resource, "schedule");
    const Resource *declared = catalog_find(run, host->catalog, STR("schedule"), name);
    if (declared)
        TRY(read_schedule(run, declared, &timing->schedule));
    else if (!puppet_conf_is_on(settings, "default_schedules") ||
             !read_default_schedule(name, &timing->schedule))
        return error_set(run, param_pos(resource, "schedule"), "there is no schedule '%.*s'", STR_ARG(name));

    const char *stored = NULL;
    int64_t taken;
    if (host->state && timing->schedule.period)
        TRY(state_get(run, host->state, state_name(run, resource), &stored));
    if (stored && str_to_int(str_from(stored), 10, &taken))
        timing->taken = taken;
    return 0;
}

bool schedule_leaves_out(Run *run, const Host *host, const Resource *resource)
{
    Timing *timing = timing_of(run, host, resource);
    if (timing && !timing->decided) {
        const Schedule *schedule = &timing->schedule;
        struct tm now;
        timing->decided = clock_wall_ms() / 1000;
        tzset();
        localtime_r(&timing->decided, &now);
        timing->is_due = !schedule->is_never && is_within_hours(schedule, &now) &&
                         period_is_over(schedule, timing->taken, timing->decided, &now);
    }
    return timing && !timing->is_due;
}

/* It reads them all, so once in a run is enough. */
static int forget_old_times(Run *run, Host *host, time_t now)
{
    if (map_has(&host->caches, PRUNED_NAME))
        return 0;
    map_set(run, &host->caches, PRUNED_NAME, NULL);
    return state_execute(run, host->state,
                         "DELETE FROM settings WHERE name GLOB '" STATE_PREFIX
                         "*' AND CAST(value AS INTEGER) < ?",
                         SQL_INT(now - MEMORY));
}

int schedule_note_taken(Run *run, Host *host, const Resource *resource)
{
    const Timing *timing = timing_of(run, host, resource);
    if (!timing || !host->state)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, host->state, STATE_LAZY, &transaction));
    if (!timing->taken)
        TRY(forget_old_times(run, host, timing->decided));
    TRY(state_set(run, host->state, state_name(run, resource),
                  text_format(run, "%lld", (long long)timing->decided)));
    return state_commit(run, &transaction);
}

static int schedule_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    return read_schedule(run, resource, &(Schedule){0});
}

static const ResourceType schedule_type = {
    .schema = {"schedule", "Says when the steps that name it may be taken. It changes nothing itself.",
               schedule_params, COUNT_OF(schedule_params)},
    .stages_writes = true,
    .validate = schedule_validate,
};
REGISTER(types, schedule_type);
