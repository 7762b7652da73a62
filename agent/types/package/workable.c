/* The choice only grows. Tasks are offered in halves, down to single ones, for as long as any is accepted: a
 * task that is refused at first may pass once its partner is in. What is left then either cannot work, or
 * belongs to a group whose members all need each other. Such groups are searched for. */
#include "types/package/workable.h"

#include "sys/interrupt.h"

typedef VEC(size_t) Positions;

typedef struct Search {
    Run *run;
    const PackageProvider *provider;
    const PackageTaskList *tasks;
    bool *chosen;
    size_t groups_left;
} Search;

bool workable_is_pinned(const PackageTask *task)
{
    return task->action == PACKAGE_INSTALL && (task->wanted || task->is_from_file);
}

static PackageTaskList chosen_tasks(const Search *search)
{
    PackageTaskList tasks = {0};
    for (size_t i = 0; i < search->tasks->count; i++)
        if (search->chosen[i])
            vec_push(search->run, &tasks, search->tasks->items[i]);
    return tasks;
}

static Positions left_over(const Search *search, bool only_pinned)
{
    Positions left = {0};
    for (size_t i = 0; i < search->tasks->count; i++)
        if (!search->chosen[i] && (!only_pinned || workable_is_pinned(search->tasks->items[i])))
            vec_push(search->run, &left, i);
    return left;
}

/* This and the following give 1 if the choice has grown. */
static int offer(Search *search, const size_t *positions, size_t count)
{
    if (interrupt_received())
        return 0;
    for (size_t i = 0; i < count; i++)
        search->chosen[positions[i]] = true;
    PackageTaskList tasks = chosen_tasks(search);
    int works = search->provider->try_out(search->run, &tasks);
    for (size_t i = 0; i < count; i++)
        search->chosen[positions[i]] = works > 0;
    return works;
}

static int offer_in_halves(Search *search, const size_t *positions, size_t count)
{
    int whole = count ? offer(search, positions, count) : 0;
    if (whole != 0 || count < 2)
        return whole;
    int first = offer_in_halves(search, positions, count / 2);
    TRY(first);
    int second = offer_in_halves(search, positions + count / 2, count - count / 2);
    return second != 0 ? second : first;
}

/* Offers each way to bring the group up to `size` with candidates from `start` on. */
static int offer_groups(Search *search, const Positions *candidates, size_t start, Positions *group,
                        size_t size)
{
    if (group->count == size) {
        search->groups_left--;
        return offer(search, group->items, size);
    }
    for (size_t i = start; i + size - group->count <= candidates->count && search->groups_left; i++) {
        vec_push(search->run, group, candidates->items[i]);
        int grew = offer_groups(search, candidates, i + 1, group, size);
        group->count--;
        if (grew != 0)
            return grew;
    }
    return 0;
}

/* The sizes with the fewest groups come first: all, all but one, pairs, all but two, and so on. */
static int offer_pinned(Search *search)
{
    Positions pinned = left_over(search, true), group = {0};
    size_t small = 2, large = pinned.count;
    while (small <= large && search->groups_left) {
        size_t size = pinned.count - large < small ? large-- : small++;
        int grew = offer_groups(search, &pinned, 0, &group, size);
        if (grew != 0)
            return grew;
    }
    return 0;
}

int workable_choose(Run *run, const PackageProvider *provider, const PackageTaskList *tasks,
                    PackageTaskList *ret_tasks)
{
    Search search = {.run = run,
                     .provider = provider,
                     .tasks = tasks,
                     .chosen = NEW_ARRAY(run, bool, tasks->count),
                     .groups_left = WORKABLE_GROUPS_MAX};
    for (int grew = 1; grew;) {
        Positions left = left_over(&search, false);
        grew = offer_in_halves(&search, left.items, left.count);
        if (grew == 0)
            grew = offer_pinned(&search);
        TRY(grew);
    }
    *ret_tasks = chosen_tasks(&search);
    return 0;
}
