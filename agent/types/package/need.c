#include "types/package/need.h"

#include "types/params.h"

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

static bool means_any_version(const char *ensure)
{
    return is(ensure, "present") || is(ensure, "installed") || is(ensure, "true") || is(ensure, "held");
}

PackageAction need_action(const char *ensure)
{
    if (is(ensure, "absent"))
        return PACKAGE_REMOVE;
    return is(ensure, "purged") ? PACKAGE_PURGE : PACKAGE_INSTALL;
}

bool need_names_version(const char *ensure)
{
    return need_action(ensure) == PACKAGE_INSTALL && !means_any_version(ensure) && !is(ensure, "latest");
}

Mark need_mark(Run *run, const Resource *resource)
{
    if (!package_provider(run, resource)->set_hold)
        return MARK_UNMANAGED;
    if (param_is(run, resource, "ensure", "held") || param_is(run, resource, "mark", "hold"))
        return MARK_HOLD;
    return param_is_set(resource, "mark") ? MARK_NONE : MARK_UNMANAGED;
}

const char *need_version_of(const Package *package)
{
    return package->provided_version ? package->provided_version : package->version;
}

static PackageList only(Run *run, const Package *package)
{
    PackageList packages = {0};
    vec_push(run, &packages, *package);
    return packages;
}

static void judge_removal(Run *run, const PackageList *found, Need *need)
{
    PackageState most = need->task.action == PACKAGE_PURGE ? PACKAGE_PURGED : PACKAGE_ABSENT;
    FOR_EACH (package, found)
        if (package->state > most)
            vec_push(run, &need->task.packages, *package);
    if (need->task.packages.count)
        return;
    need->task.action = PACKAGE_KEEP;
    need->task.packages = only(run, found->items);
}

/* 1 if the package's version will do. For `latest`, *goal becomes the version that would. */
static int version_will_do(Run *run, const Step *step, const Package *package, const char **goal)
{
    const PackageProvider *provider = package_provider(run, step->resource);
    if (means_any_version(*goal))
        return 1;
    if (!is(*goal, "latest"))
        return provider->version_fits(run, step, need_version_of(package), *goal);

    NeedMemory *memory = step->plan;
    Str subject = str_format(run, "%s %s", package->name, package->version);
    if (!str_equal(memory->asked_for, subject))
        TRY(provider->latest(run, step, package, &memory->latest));
    memory->asked_for = subject;
    *goal = memory->latest;
    return provider->version_fits(run, step, package->version, *goal);
}

/* Of several packages, the step is about the one that is nearest to what it asks. */
static int judge_installation(Run *run, const Step *step, const PackageList *found, Need *need)
{
    const char *ensure = need->goal;
    const Package *nearest = found->items;
    int best = -1;
    FOR_EACH (package, found) {
        const char *goal = ensure;
        int will_do = package->state >= PACKAGE_UNFINISHED ? version_will_do(run, step, package, &goal) : 0;
        TRY(will_do);
        int nearness = (int)package->state + (will_do ? PACKAGE_INSTALLED : 0);
        if (nearness <= best)
            continue;
        best = nearness;
        nearest = package;
        need->goal = goal;
        need->is_nearly_met = will_do && package->state == PACKAGE_UNFINISHED;
        need->task.action = will_do && package->state == PACKAGE_INSTALLED ? PACKAGE_KEEP : PACKAGE_INSTALL;
    }
    need->task.packages = only(run, nearest);
    need->task.wanted = need_names_version(ensure) ? ensure : NULL;
    return 0;
}

static int find_for_choice(Run *run, const Step *step, const char *ensure, Need *ret_need)
{
    Need need = {.task = {.step = step, .action = need_action(ensure)}, .goal = ensure};
    bool is_removal = need.task.action != PACKAGE_INSTALL;
    PackageList found;
    TRY(package_provider(run, step->resource)->find(run, step, is_removal, &found));
    if (is_removal)
        judge_removal(run, &found, &need);
    else
        TRY(judge_installation(run, step, &found, &need));
    *ret_need = need;
    return 0;
}

int need_find(Run *run, const Step *step, Need *ret_need)
{
    StrList choices = param_list(run, step->resource, "ensure");
    Need need;
    TRY(find_for_choice(run, step, choices.count ? str_c(run, choices.items[0]) : "present", &need));
    for (size_t i = 1; i < choices.count && need.task.action != PACKAGE_KEEP; i++) {
        Need other;
        TRY(find_for_choice(run, step, str_c(run, choices.items[i]), &other));
        if (other.task.action == PACKAGE_KEEP || (other.is_nearly_met && !need.is_nearly_met))
            need = other;
    }
    *ret_need = need;
    return 0;
}

bool need_may_lift_hold(Run *run, const Resource *resource)
{
    const PackageProvider *provider = package_provider(run, resource);
    return need_mark(run, resource) != MARK_UNMANAGED ||
           (provider->overrides_hold && provider->overrides_hold(run, resource));
}

int need_check_hold(Run *run, const Need *need)
{
    const PackageTask *task = &need->task;
    if (task->action == PACKAGE_KEEP || need->is_nearly_met || need_may_lift_hold(run, task->step->resource))
        return 0;
    FOR_EACH (package, &task->packages) {
        if (!package->held)
            continue;
        ChangeValue goal = param_change_value(run, task->step->resource, "ensure", str_from(need->goal));
        return error_set(run, NO_POS,
                         "'%s' is on hold%s, so it is not made %s; lift the hold, or set 'mark' to %s",
                         package->name,
                         package->state > PACKAGE_ABSENT ? text_format(run, " at %s", package->version) : "",
                         goal.hiding ? "as declared" : text_format(run, "'%.*s'", STR_ARG(goal.text)),
                         task->action == PACKAGE_INSTALL ? "hold or none" : "none");
    }
    return 0;
}
