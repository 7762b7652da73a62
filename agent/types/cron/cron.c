#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "sys/accounts.h"
#include "sys/diff.h"
#include "types/account/order.h"
#include "types/command.h"
#include "types/cron/listing.h"
#include "types/cron/schedule.h"
#include "types/params.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For purging, a job that no resource manages has the title "unmanaged:USER:" and its name, or else its line.
 */
#define UNMANAGED "unmanaged:"

#define TIME_HELP                                                                                            \
    " A number, a range, a step such as `*/5`, or several of those in a list or between commas; `absent` "   \
    "or `*` for every one."

static const ParamSpec cron_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR,
     .help = "The name by which the job is found again, kept in a comment."},
    {"ensure", PARAM_ENUM, .choices = "present|absent",
     .help = "Whether the job should exist; `present` by default."},
    {"command", PARAM_COMMAND,
     .help = "One line for cron's shell, in which `%` must be written `\\%`. In YAML, a list is a program "
             "and its "
             "arguments, quoted for you."},
    {"environment", PARAM_STRING, PARAM_LIST | PARAM_VARIABLES,
     .help = "`NAME=value` lines before the job, as a list or one text, or `absent`. cron applies them to "
             "all later jobs too."},
    {"hour", PARAM_STRING, PARAM_LIST, .help = "From 0 to 23." TIME_HELP},
    {"minute", PARAM_STRING, PARAM_LIST, .help = "From 0 to 59." TIME_HELP},
    {"month", PARAM_STRING, PARAM_LIST, .help = "From 1 to 12, or a name." TIME_HELP},
    {"monthday", PARAM_STRING, PARAM_LIST, .help = "From 1 to 31." TIME_HELP},
    {"provider", PARAM_STRING, .help = "`crontab`, the only one."},
    {"special", PARAM_ENUM, .choices = "reboot|yearly|annually|monthly|weekly|daily|midnight|hourly|absent",
     .help = "A schedule in place of the five time fields."},
    {"target", PARAM_STRING, PARAM_EARLY, .help = "Whose crontab holds the job; `user` by default."},
    {"user", PARAM_STRING, PARAM_EARLY, .help = "Who runs the job; by default the user who runs the agent."},
    {"weekday", PARAM_STRING, PARAM_LIST, .help = "From 0 (Sunday) to 7, or a name." TIME_HELP},
};

typedef struct Crontab {
    const char *user;
    Str after; /* If it changes, and until it is written. */
} Crontab;

typedef VEC(const CronJob *) JobRefs;

/* A listing, taken apart. */
typedef struct Jobs {
    Str text;
    CronJobList all;
    Map by_identity, unnamed_by_command; /* To JobRefs. */
} Jobs;

/* Splits such a title. */
static bool is_unmanaged(Str name, Str *ret_user, Str *ret_identity)
{
    return str_starts_with(name, STR(UNMANAGED)) &&
           str_cut(str_skip(name, strlen(UNMANAGED)), STR(":"), ret_user, ret_identity);
}

static Str identity_of(Run *run, const CronJob *job)
{
    return job->name.len ? job->name : str_trim(crontab_format(run, job));
}

static const char *owner_of(Run *run, const Resource *resource)
{
    Str user, identity;
    if (is_unmanaged(param_str(run, resource, "name"), &user, &identity))
        return str_c(run, user);
    const char *owner = param_text(run, resource, "target", param_text(run, resource, "user", NULL));
    return owner ? owner : accounts_user_name(run, geteuid());
}

static int cron_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    static const char *const names[] = {"name", "user", "target"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(argument_check(run, resource, names[i], ""));
    Str name = param_str(run, resource, "name");
    if (!str_trim(name).len || str_contains(name, STR("\n")) || str_has_nul(name))
        return error_set(run, param_pos(resource, "name"), "its name must be one line");
    TRY(provider_check(run, resource, "crontab"));
    return cron_describe(run, resource, &(CronJob){0});
}

static int cron_lint(Run *run, Host *host, const Resource *resource)
{
    if (!param_is_set(resource, "command") || param_is(run, resource, "ensure", "absent"))
        return 0;
    return command_lint(run, host, resource, "command", resource_get(resource, "command"), (Shell){0}, NULL);
}

/* A job without a name is the resource's if it has its command, and each time that the resource gives. */
static bool is_its_job(Run *run, const Resource *resource, const CronJob *job)
{
    Str name = str_trim(param_str(run, resource, "name")), user, identity;
    if (is_unmanaged(name, &user, &identity))
        return str_equal(identity, identity_of(run, job));
    if (job->name.len)
        return str_equal(job->name, name);
    CronJob wanted = *job;
    return param_is_set(resource, "command") && cron_describe(run, resource, &wanted) == 0 &&
           str_equal(wanted.command, job->command) && cron_same_schedule(run, job, &wanted);
}

static ResourceList managers_of(Run *run, const Host *host, const char *user)
{
    ResourceList managers = {0};
    FOR_EACH (resource, &host->catalog->resources)
        if (str_is((*resource)->type, "Cron") && strcmp(owner_of(run, *resource), user) == 0)
            vec_push(run, &managers, *resource);
    return managers;
}

/* The job that the resource of this name would write if it were new; zeroed if there is no such resource. */
static CronJob declared_job(Run *run, const Host *host, const char *user, Str name)
{
    CronJob declared = {0};
    ResourceList managers = managers_of(run, host, user);
    FOR_EACH (manager, &managers)
        if (str_equal(str_trim(param_str(run, *manager, "name")), name) &&
            cron_describe(run, *manager, &declared) < 0)
            error_take(run);
    return declared;
}

/* The named job may have been commented out or deleted, which leaves its name above someone else's. */
static bool belongs_to_name(Run *run, const Host *host, const char *user, const CronJob *job)
{
    if (job->gap == CRON_GAP_NONE || !job->command.len || str_equal(job->command, job->disabled_command))
        return true;
    CronJob declared = declared_job(run, host, user, job->name);
    if (!declared.command.len)
        return job->gap == CRON_GAP_COMMENT;
    return str_equal(job->command, declared.command) ||
           (job->gap != CRON_GAP_DISABLED_JOB && cron_same_schedule(run, job, &declared));
}

static void add_job(Run *run, Map *map, Str key, const CronJob *job)
{
    JobRefs *refs = map_get(map, key);
    if (!refs)
        map_set(run, map, key, refs = NEW(run, JobRefs));
    vec_push(run, refs, job);
}

static int read_jobs(Run *run, const Step *step, const char *user, const Jobs **ret_jobs)
{
    CronListing *listing = NULL;
    TRY(cron_listing_read(run, step, user, &listing));
    if (listing->parsed) {
        *ret_jobs = listing->parsed;
        return 0;
    }
    Jobs *jobs = NEW(run, Jobs);
    jobs->text = listing->text;
    CronJobList parsed = crontab_parse(run, jobs->text);
    bool has_gaps = false;
    FOR_EACH (job, &parsed) {
        CronJob name, unnamed = *job;
        has_gaps |= job->gap != CRON_GAP_NONE;
        if (!belongs_to_name(run, step->host, user, job)) {
            crontab_split(job, &name, &unnamed);
            vec_push(run, &jobs->all, name);
        }
        vec_push(run, &jobs->all, unnamed);
    }
    FOR_EACH (job, &jobs->all) {
        add_job(run, &jobs->by_identity, identity_of(run, job), job);
        if (!job->name.len)
            add_job(run, &jobs->unnamed_by_command, job->command, job);
    }
    /* What a gap means depends on values that the catalog may get only later. */
    listing->parsed = has_gaps ? NULL : jobs;
    *ret_jobs = jobs;
    return 0;
}

static int compare_places(const void *one, const void *other)
{
    const CronJob *a = *(const CronJob *const *)one, *b = *(const CronJob *const *)other;
    return (a > b) - (a < b);
}

/* Those that are the resource's, in the order of the text. */
static JobRefs jobs_of(Run *run, const Resource *resource, const Jobs *jobs)
{
    Str name = str_trim(param_str(run, resource, "name")), user, identity = name;
    bool is_purged = is_unmanaged(name, &user, &identity);
    CronJob declared = {0};
    if (!is_purged && cron_describe(run, resource, &declared) < 0)
        error_take(run);
    const JobRefs *lists[] = {map_get(&jobs->by_identity, is_purged ? identity : name),
                              map_get(&jobs->unnamed_by_command, declared.command)};
    JobRefs its = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t at = 0; lists[i] && at < lists[i]->count; at++) {
            const CronJob *job = lists[i]->items[at];
            if ((i > 0 || is_purged || job->name.len) && is_its_job(run, resource, job))
                vec_push(run, &its, job);
        }
    if (its.count > 1)
        qsort(its.items, its.count, sizeof(CronJob *), compare_places);
    return its;
}

static void plan_property(Run *run, Step *step, const char *name, Str from, Str to, const char *unset)
{
    from = from.len ? from : str_from(unset);
    to = to.len ? to : str_from(unset);
    if (!str_equal(from, to))
        step_plan_change(run, step, name, from, to);
}

static Str sorted_settings(Run *run, const CronJob *job)
{
    StrList settings = {0};
    FOR_EACH (setting, &job->environment)
        vec_push(run, &settings, *setting);
    str_list_sort(&settings);
    return str_join(run, &settings, STR(","));
}

/* Gives the text that takes the place of `job`, which is zeroed for a new one; or *text stays, if it is
 * right. */
static int plan_job(Run *run, Step *step, const CronJob *job, Str *text)
{
    CronJob wanted = *job;
    wanted.name = str_trim(param_str(run, step->resource, "name"));
    TRY(cron_describe(run, step->resource, &wanted));
    if (!wanted.command.len)
        return error_set(run, NO_POS, "a new job needs a 'command'");

    size_t changes_before = step->changes.count;
    if (job->command.len) {
        plan_property(run, step, "command", job->command, wanted.command, "");
        plan_property(run, step, "special", job->special, wanted.special, "absent");
        for (size_t i = 0; i < CRON_TIME_FIELDS && !wanted.special.len; i++)
            plan_property(run, step, cron_time_names[i], job->times[i], wanted.times[i], "*");
        plan_property(run, step, "environment", sorted_settings(run, job), sorted_settings(run, &wanted),
                      "absent");
        if (job->has_returns)
            step_plan_change(run, step, "line_ends", STR("CRLF"), STR("LF"));
    } else {
        step_plan_creation(run, step);
    }
    if (step->changes.count > changes_before)
        *text = crontab_format(run, &wanted);
    return 0;
}

/* The one to manage: of those with the name, the first with the declared command or else the last. Failing
 * those, an unnamed one that fits, or else a name alone. */
static const CronJob *choose_job(Run *run, const Resource *resource, const JobRefs *its)
{
    const CronJob *named = NULL, *unnamed = NULL, *name = NULL;
    Str command = str_trim(param_str(run, resource, "command"));
    FOR_EACH (each, its) {
        const CronJob *job = *each;
        if (!job->name.len)
            unnamed = unnamed ?: job;
        else if (!job->command.len)
            name = name ?: job;
        else if (!named || !str_equal(named->command, command))
            named = job;
    }
    return named ?: unnamed ?: name;
}

/* Someone may have copied the name along with a job, and made that their own. */
static bool is_copy(Run *run, const Step *step, const CronJob *job, const CronJob *chosen)
{
    if (!job->name.len || !job->command.len)
        return false;
    CronJob wanted = *chosen;
    if (cron_describe(run, step->resource, &wanted) < 0)
        error_take(run);
    if (str_equal(job->command, chosen->command) || str_equal(job->command, wanted.command) ||
        cron_same_schedule(run, job, &wanted))
        return true;
    if (!step->taken)
        log_warning(run, "%s: another job has its name and does not look like it, so it stays", step->path);
    return false;
}

/* What a job leaves when it goes. A blank line keeps a name above it from passing to the next job. */
static Str remains_of(Run *run, const CronJobList *jobs, const CronJob *job)
{
    bool follows_name = job > jobs->items && !job[-1].command.len && job[-1].gap < CRON_GAP_BLANK;
    return str_concat(run, follows_name ? STR("\n") : STR(""),
                      crontab_format(run, &(CronJob){.comments = job->comments}));
}

static void warn_of_doubt(Run *run, const Step *step, const CronJobList *jobs, const CronJob *job)
{
    bool is_above_unnamed = job + 1 < jobs->items + jobs->count && !job[1].name.len;
    if (!job->command.len && is_above_unnamed && job->gap != CRON_GAP_DISABLED_JOB && !step->taken)
        log_warning(run,
                    "%s: the job below its name is set apart from it and does not look like it, so it stays",
                    step->path);
}

static int edit_crontab(Run *run, Step *step, const Jobs *jobs, Str *ret_text)
{
    const Resource *resource = step->resource;
    JobRefs its = jobs_of(run, resource, jobs);
    bool absent = param_is(run, resource, "ensure", "absent");
    const CronJob *chosen = absent ? NULL : choose_job(run, resource, &its);

    StrList pieces = {0};
    size_t copied = 0, removed = 0;
    FOR_EACH (each, &its) {
        const CronJob *job = *each;
        Str text = str_slice(jobs->text, job->start, job->end);
        if (job == chosen) {
            TRY(plan_job(run, step, job, &text));
        } else if (!chosen || is_copy(run, step, job, chosen)) {
            text = remains_of(run, &jobs->all, job);
            removed++;
        } else {
            continue;
        }
        warn_of_doubt(run, step, &jobs->all, job);
        vec_push(run, &pieces, str_slice(jobs->text, copied, job->start));
        vec_push(run, &pieces, text);
        copied = job->end;
    }
    vec_push(run, &pieces, str_skip(jobs->text, copied));

    Str added = STR("");
    if (absent && removed)
        step_plan_removal(run, step);
    else if (removed)
        step_plan_change(run, step, "jobs", str_format(run, "%zu", removed + 1), STR("1"));
    if (!absent && !chosen)
        TRY(plan_job(run, step, &(CronJob){0}, &added));
    if (step->changes.count == 0)
        return 0;

    Buf out = {.run = run};
    FOR_EACH (piece, &pieces)
        buf_add(&out, *piece);
    if (out.len && out.data[out.len - 1] != '\n')
        buf_add_char(&out, '\n');
    buf_add(&out, added);
    *ret_text = buf_str(&out);
    return 0;
}

static int cron_plan(Run *run, Step *step)
{
    Crontab *crontab = step->plan = NEW(run, Crontab);
    crontab->user = owner_of(run, step->resource);
    step->lacks_provider = !tool_is_installed(run, "crontab");
    const Jobs *jobs = NULL;
    TRY(read_jobs(run, step, crontab->user, &jobs));
    TRY(edit_crontab(run, step, jobs, &crontab->after));

    if (step->changes.count && step->host->show_diffs) {
        const char *label = text_format(run, CRON_SPOOL_PATH "/%s", crontab->user);
        step->changes.items[step->changes.count - 1].diff =
            diff_unified(run, label, jobs->text, label, crontab->after);
    }
    if (step->noop)
        crontab->after = (Str){0};
    return 0;
}

/* crontab(1) checks the text, puts it in place by a rename, and tells the daemon. */
static int cron_apply(Run *run, Step *step)
{
    Crontab *crontab = step->plan;
    Command command;
    TRY(cron_listing_command(run, step, crontab->user, "-", &command));
    command.input = crontab->after;
    crontab->after = (Str){0};
    return spawn_check(run, &command, NULL);
}

static void list_unmanaged(Run *run, const Host *host, const char *user, const Jobs *jobs, StrList *found)
{
    ResourceList managers = managers_of(run, host, user);
    Map titles = {0};
    bool *is_managed = NEW_ARRAY(run, bool, jobs->all.count);
    FOR_EACH (manager, &managers) {
        JobRefs its = jobs_of(run, *manager, jobs);
        FOR_EACH (job, &its)
            is_managed[*job - jobs->all.items] = true;
    }
    FOR_EACH (job, &jobs->all) {
        Str title = str_format(run, UNMANAGED "%s:%.*s", user, STR_ARG(identity_of(run, job)));
        if (!is_managed[job - jobs->all.items] && !map_has(&titles, title))
            vec_push(run, found, title);
        map_set(run, &titles, title, NULL);
    }
}

static int cron_list(Run *run, Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    StrList users = {0}, titles = {0};
    if (geteuid() == 0)
        TRY(io_list_directory(run, AT_FDCWD, CRON_SPOOL_PATH, &users));
    else
        vec_push(run, &users, str_from(accounts_user_name(run, geteuid())));

    Step listing = {.host = host, .resource = &(Resource){.type = STR("Resources"), .title = STR("cron")}};
    FOR_EACH (user, &users) {
        const Jobs *jobs = NULL;
        TRY(read_jobs(run, &listing, user->ptr, &jobs));
        list_unmanaged(run, host, user->ptr, jobs, &titles);
    }
    *ret_titles = titles;
    return 0;
}

static const ResourceType cron_type = {
    .schema = {.name = "cron",
               .help =
                   "Manages a job in a user's crontab. A time that is not given is `*` in a new job, and is "
                   "left as it is in an existing one.",
               .params = cron_params,
               .n_params = COUNT_OF(cron_params)},
    .read_back = READ_BACK_AT_ONCE,
    .validate = cron_validate,
    .lint = cron_lint,
    .relate = order_relate_belonging,
    .plan = cron_plan,
    .apply = cron_apply,
    .list = cron_list,
};
REGISTER(types, cron_type);
