#include "apply/plan/moves.h"
#include "apply/plan/survey.h"

#define MOVES_IN_MESSAGE 5
#define MOVES_IN_NOTES 100

typedef struct Comparison {
    Run *run;
    const Plan *saved, *now;
    StrList moves;
} Comparison;

#define add_move(comparison, ...)                                                                            \
    vec_push((comparison)->run, &(comparison)->moves, str_format((comparison)->run, __VA_ARGS__))

typedef enum Lack { LACK_DIFFERS, LACK_IS_UNKNOWN } Lack;

/* The names of the aspects whose values differ. `lack` says what it means that only one side has an aspect.
 */
static StrList differing(const Comparison *comparison, PlanPart part, Str subject, Lack lack)
{
    static const Aspects none = {0};
    const Aspects *saved = plan_subject(comparison->saved, part, subject) ?: &none;
    const Aspects *now = plan_subject(comparison->now, part, subject) ?: &none;
    StrList names = {0};
    FOR_EACH (aspect, now) {
        const Str *before = map_get(saved, aspect->key);
        if (before ? !str_equal(*before, *(const Str *)aspect->value) : lack == LACK_DIFFERS)
            vec_push(comparison->run, &names, aspect->key);
    }
    FOR_EACH (aspect, saved)
        if (lack == LACK_DIFFERS && !map_has(now, aspect->key))
            vec_push(comparison->run, &names, aspect->key);
    return names;
}

static Str of_request(const Plan *plan, Str aspect)
{
    const Str *value = plan_get(plan, PLAN_REQUEST, SUBJECT_REQUEST, aspect);
    return value ? *value : STR("");
}

static int listing_of(Run *run, const Plan *plan, SiteListing *ret_listing)
{
    return site_listing_parse(run, of_request(plan, ASPECT_LISTING), of_request(plan, ASPECT_SITE).ptr,
                              ret_listing);
}

StrList moves_of_site(Run *run, const SiteListing *saved, const SiteListing *now)
{
    StrList files = site_listing_differences(run, saved, now);
    FOR_EACH (file, &files)
        *file = str_concat(run, STR("in the site, "), *file);
    return files;
}

static void compare_request(Comparison *comparison)
{
    Run *run = comparison->run;
    StrList names = differing(comparison, PLAN_REQUEST, SUBJECT_REQUEST, LACK_IS_UNKNOWN);
    if (str_list_has(&names, ASPECT_CLASSES))
        add_move(comparison, "it was made for other classes");
    if (!str_list_has(&names, ASPECT_SITE))
        return;
    SiteListing saved, now;
    if (listing_of(run, comparison->saved, &saved) < 0 || listing_of(run, comparison->now, &now) < 0) {
        error_take(run);
        add_move(comparison, "it was made on another site");
        return;
    }
    StrList files = moves_of_site(run, &saved, &now);
    FOR_EACH (file, &files)
        vec_push(run, &comparison->moves, *file);
}

/* A path that only one run has read is the effect of another move. */
static void compare_inputs(Comparison *comparison, Lack lack)
{
    FOR_EACH (input, &comparison->now->parts[PLAN_INPUTS])
        if (plan_subject(comparison->saved, PLAN_INPUTS, input->key) &&
            differing(comparison, PLAN_INPUTS, input->key, lack).count)
            add_move(comparison, "'%s' has changed", input->key.ptr);
}

static void compare_files(Comparison *comparison)
{
    FOR_EACH (file, &comparison->now->parts[PLAN_FILES]) {
        StrList names = differing(comparison, PLAN_FILES, file->key, LACK_IS_UNKNOWN);
        if (str_list_has(&names, ASPECT_KIND))
            add_move(comparison, "'%s' has changed from %s to %s", file->key.ptr,
                     plan_get(comparison->saved, PLAN_FILES, file->key, ASPECT_KIND)->ptr,
                     plan_get(comparison->now, PLAN_FILES, file->key, ASPECT_KIND)->ptr);
        else if (names.count)
            add_move(comparison, "'%s' has changed in %s", file->key.ptr,
                     str_join(comparison->run, &names, STR(" and ")).ptr);
    }
}

/* Whether it is declared as it was. */
static bool compare_declaration(Comparison *comparison, Str step)
{
    if (!plan_subject(comparison->saved, PLAN_DECLARED, step)) {
        add_move(comparison, "%s is a new step", step.ptr);
        return false;
    }
    StrList names = differing(comparison, PLAN_DECLARED, step, LACK_DIFFERS);
    if (!names.count)
        names = differing(comparison, PLAN_DEFERRED, step, LACK_IS_UNKNOWN);
    if (names.count)
        add_move(comparison, "%s has another value for '%s'", step.ptr,
                 str_join(comparison->run, &names, STR("' and '")).ptr);
    return names.count == 0;
}

static const char *deed_text(Run *run, Str aspect)
{
    if (str_equal(aspect, ASPECT_REFRESH))
        return "be refreshed";
    if (str_equal(aspect, ASPECT_LEFT_OUT))
        return "be left out";
    return str_is(aspect, "returns") ? "run" : text_format(run, "change %s", survey_aspect_text(run, aspect));
}

/* Whether its changes lead to what they did. */
static bool compare_results(Comparison *comparison, Str step)
{
    StrList names = differing(comparison, PLAN_RESULTS, step, LACK_IS_UNKNOWN);
    FOR_EACH (name, &names)
        add_move(comparison, "%s would %s to another value", step.ptr, deed_text(comparison->run, *name));
    return names.count == 0;
}

static void compare_changes(Comparison *comparison, Str step)
{
    StrList names = differing(comparison, PLAN_CHANGES, step, LACK_DIFFERS);
    FOR_EACH (name, &names) {
        const char *deed = deed_text(comparison->run, *name);
        if (!plan_get(comparison->saved, PLAN_CHANGES, step, *name))
            add_move(comparison, "%s would now %s", step.ptr, deed);
        else if (!plan_get(comparison->now, PLAN_CHANGES, step, *name))
            add_move(comparison, "%s would no longer %s", step.ptr, deed);
        else
            add_move(comparison, "%s would %s from another state", step.ptr, deed);
    }
}

StrList moves_find(Run *run, const Plan *saved, const Plan *now, Extent extent)
{
    Comparison comparison = {.run = run, .saved = saved, .now = now};
    compare_request(&comparison);
    compare_inputs(&comparison, extent == EXTENT_WHOLE ? LACK_DIFFERS : LACK_IS_UNKNOWN);
    compare_files(&comparison);
    if (extent == EXTENT_INPUTS)
        return comparison.moves;
    FOR_EACH (step, &now->parts[PLAN_DECLARED])
        if (compare_declaration(&comparison, step->key) && extent == EXTENT_WHOLE &&
            compare_results(&comparison, step->key))
            compare_changes(&comparison, step->key);
    FOR_EACH (step, &saved->parts[PLAN_DECLARED])
        if (extent == EXTENT_WHOLE && !plan_subject(now, PLAN_DECLARED, step->key))
            add_move(&comparison, "%s is no longer a step", step->key.ptr);
    return comparison.moves;
}

/* A thing that was to be created may be there by its turn, as the file or the service of a package is. It is
 * then made as declared by other changes, and ends as it was shown. */
bool moves_were_shown(Run *run, const Plan *saved, Str step, Str aspect)
{
    Str property, path;
    bool has_path = str_cut(aspect, STR("\n"), &property, &path);
    return plan_get(saved, PLAN_CHANGES, step, aspect) ||
           plan_get(saved, PLAN_CHANGES, step, survey_aspect(run, "ensure", has_path ? path.ptr : NULL));
}

StrList moves_beyond(Run *run, const Plan *saved, const Plan *now, Str step, const Map *excused)
{
    Comparison comparison = {.run = run, .saved = saved, .now = now};
    const Aspects *changes = plan_subject(now, PLAN_CHANGES, step);
    if (!compare_declaration(&comparison, step) || !changes)
        return comparison.moves;
    FOR_EACH (change, changes)
        if (!moves_were_shown(run, saved, step, change->key) && !map_has(excused, change->key))
            add_move(&comparison, "%s would now %s", step.ptr, deed_text(run, change->key));
    compare_results(&comparison, step);
    return comparison.moves;
}

int moves_refuse(Run *run, const StrList *moves)
{
    StrList first = {.items = moves->items, .count = MIN_OF(moves->count, MOVES_IN_MESSAGE)};
    size_t more = moves->count - first.count;
    error_set(run, NO_POS, "the plan no longer holds: %s%s", str_join(run, &first, STR("; ")).ptr,
              more ? text_format(run, "; and %zu more", more) : "");
    for (size_t i = 0; i < MIN_OF(more, MOVES_IN_NOTES); i++)
        error_note(run, NO_POS, "%s", moves->items[first.count + i].ptr);
    return error_note(run, NO_POS, "Nothing was changed. Make a new plan with --dry-run --save-plan.");
}
