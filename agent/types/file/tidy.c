/* The `tidy` type. As in Puppet, it chooses among the files that are there before the run's first step. It
 * looks at each again when its turn comes, and one that goes only for its age stays if it was written
 * since. */
#include "base/path.h"
#include "sys/writer.h"
#include "types/generate.h"
#include "types/params.h"
#include "types/preview.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <time.h>

#define SURVEY_BY_TITLE STR("tidy")

static const ParamSpec tidy_params[] = {
    {"path", PARAM_PATH, PARAM_NAMEVAR, .help = "The file or directory to tidy."},
    {"recurse", PARAM_STRING,
     .help = "How far below the directory to look: true or inf, false, or a number of levels."},
    {"matches", PARAM_STRING, PARAM_LIST,
     .help = "Shell patterns, of which a file's name must match one. Needs recurse."},
    {"age", PARAM_STRING,
     .help =
         "Remove files at least this old: a number with s, m, h, d or w, or alone for days. With size too, "
         "either is enough; with neither, all that match are removed."},
    {"size", PARAM_STRING,
     .help = "Remove files at least this large: a number with b, k, m, g or t, or alone for kilobytes."},
    {"type", PARAM_ENUM, .choices = "atime|mtime|ctime", .help = "Which time gives the age. Default atime."},
    {"rmdirs", PARAM_BOOLEAN, .help = "Remove the directories that qualify too, once they are empty."},
    {"max_files", PARAM_INTEGER, .help = "Fail if there are more entries than this. 0 means no limit."},
    IGNORED_PARAM("backup"),
};

typedef struct Unit {
    char letter;
    int64_t size;
} Unit;

/* The first is the default. */
static const Unit age_units[] = {{'d', 86400}, {'s', 1}, {'m', 60}, {'h', 3600}, {'w', 604800}, {0}};
static const Unit size_units[] = {{'k', 1LL << 10}, {'b', 1},         {'m', 1LL << 20},
                                  {'g', 1LL << 30}, {'t', 1LL << 40}, {0}};

typedef struct Choice {
    const char *path;
    FileState state;
    bool for_age; /* Nothing but its age speaks against it. */
    bool spared;
} Choice;

typedef VEC(Choice) ChoiceList;

typedef struct Survey {
    const Resource *resource;
    int64_t depth_max, age, size; /* -1 for an age or size that is not set. */
    int64_t files;
    Writer *reader; /* While it chooses. */
    StrList patterns;
    ChoiceList chosen;  /* A directory comes after what is in it. */
    const Error *error; /* It fails the step, and not the whole run. */
} Survey;

static int parse_amount(Run *run, const Resource *resource, const char *name, const Unit *units,
                        int64_t *ret_amount)
{
    *ret_amount = -1;
    const char *text = param_text(run, resource, name, NULL);
    if (!text)
        return 0;
    size_t digits = strspn(text, "0123456789");
    const Unit *unit = units;
    while (text[digits] && unit->letter && unit->letter != tolower((unsigned char)text[digits]))
        unit++;
    int64_t number;
    if (!unit->letter || !str_to_int((Str){text, digits}, 10, &number) ||
        __builtin_mul_overflow(number, unit->size, ret_amount))
        return error_set(run, param_pos(resource, name),
                         "%s is '%s'; expected a whole number and a unit, such as '%s'", name, text,
                         units == age_units ? "2w" : "10m");
    return 0;
}

static int read_criteria(Run *run, const Resource *resource, Survey *survey)
{
    *survey = (Survey){.resource = resource, .patterns = param_list(run, resource, "matches")};
    Str recurse = str_from(param_text(run, resource, "recurse", "false"));
    if (str_is(recurse, "true") || str_is(recurse, "inf"))
        survey->depth_max = INT64_MAX;
    else if (!str_is(recurse, "false") &&
             (!str_to_int(recurse, 10, &survey->depth_max) || survey->depth_max < 0))
        return error_set(run, param_pos(resource, "recurse"),
                         "recurse is '%s'; expected true, false, inf or a number", recurse.ptr);
    if (param_is_set(resource, "matches") && survey->depth_max == 0)
        return error_set(run, param_pos(resource, "matches"), "matches needs recurse");
    TRY(parse_amount(run, resource, "age", age_units, &survey->age));
    return parse_amount(run, resource, "size", size_units, &survey->size);
}

static bool is_too_large(const Survey *survey, const FileState *state)
{
    return survey->size >= 0 && state->size >= (uint64_t)survey->size;
}

static bool qualifies(Run *run, const Survey *survey, const char *path, const FileState *state)
{
    const Resource *resource = survey->resource;
    if (state->kind == FILE_DIRECTORY && !param_boolean(resource, "rmdirs", false))
        return false;
    bool matches = !param_is_set(resource, "matches");
    FOR_EACH (pattern, &survey->patterns)
        matches |= fnmatch(str_c(run, *pattern), path_name(str_from(path)).ptr, 0) == 0;
    if (!matches || (survey->age < 0 && survey->size < 0))
        return matches;
    time_t then = param_is(run, resource, "type", "mtime")   ? state->modified
                  : param_is(run, resource, "type", "ctime") ? state->changed
                                                             : state->accessed;
    return (survey->age >= 0 && time(NULL) - then >= survey->age) || is_too_large(survey, state);
}

static int survey_path(Run *run, Survey *survey, const char *path, int64_t depth)
{
    FileState state;
    StrList names = {0};
    TRY(run_check_stack(run, NO_POS));
    TRY(writer_inspect(run, survey->reader, path, 0, &state));
    if (state.kind == FILE_DIRECTORY && depth < survey->depth_max)
        TRY(writer_list(run, survey->reader, path, 0, &names));
    int64_t files_max = param_integer(survey->resource, "max_files", 0);
    survey->files += (int64_t)names.count;
    if (files_max > 0 && survey->files > files_max)
        return error_set(run, NO_POS, "there are more entries than max_files, which is %lld",
                         (long long)files_max);
    FOR_EACH (name, &names)
        TRY(survey_path(run, survey, path_join(run, path, name->ptr), depth + 1));
    if (state.kind != FILE_ABSENT && state.kind != FILE_DEVICE && qualifies(run, survey, path, &state))
        vec_push(run, &survey->chosen, (Choice){.path = path, .state = state});
    return 0;
}

static int tidy_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    return read_criteria(run, resource, &(Survey){0});
}

static int tidy_generate(Run *run, Host *host, Resource *resource)
{
    Survey *survey = NEW(run, Survey);
    TRY(read_criteria(run, resource, survey));
    survey->reader = writer_new(run, NULL);
    if (survey_path(run, survey, str_c(run, path_normalize(run, param_str(run, resource, "path"))), 0) < 0)
        survey->error = error_take(run);
    writer_close(survey->reader);
    map_set(run, host_table(run, host, SURVEY_BY_TITLE), resource->title, survey);
    return 0;
}

/* Listing and emptying a directory change its times, so those count as they were at first. */
static bool still_qualifies(Run *run, Host *host, const Survey *survey, const Choice *choice,
                            const FileState *first)
{
    const FileState *now = &choice->state;
    if (now->kind == FILE_ABSENT || now->kind == FILE_DEVICE)
        return false;
    if (now->kind == FILE_DIRECTORY)
        return first->kind == FILE_DIRECTORY;
    Str planned;
    if (choice->for_age)
        return file_is_unwritten(first, now) && !preview_recall(host, now->path, &planned);
    return qualifies(run, survey, choice->path, now);
}

/* 1 unless it is a directory in which something stays. */
static int can_remove(Run *run, Writer *writer, const Choice *choice, const Map *going)
{
    StrList names = {0};
    if (choice->state.kind == FILE_DIRECTORY)
        TRY(writer_list(run, writer, choice->path, 0, &names));
    FOR_EACH (name, &names)
        if (!map_has(going, str_from(path_join(run, choice->path, name->ptr))))
            return 0;
    return 1;
}

static void list_removals(Run *run, Step *step, const ChoiceList *choices)
{
    step->changes.count = 0;
    FOR_EACH (choice, choices) {
        Change change = change_removal(change_value(run, str_from(file_kind_name(choice->state.kind))));
        change.path = choice->path;
        if (!choice->spared)
            vec_push(run, &step->changes, change);
    }
}

static int tidy_plan(Run *run, Step *step)
{
    Host *host = step->host;
    const Survey *survey = map_get(host_table(run, host, SURVEY_BY_TITLE), step->resource->title);
    if (survey->error) {
        run->error = survey->error;
        return -1;
    }
    ChoiceList *choices = step->plan = NEW(run, ChoiceList);
    Map going = {0};
    FOR_EACH (first, &survey->chosen) {
        if (catalog_find(run, host->catalog, STR("file"), str_from(first->path)))
            continue;
        Choice choice = {.path = first->path};
        TRY(writer_inspect(run, host->writer, choice.path, 0, &choice.state));
        choice.for_age = survey->age > 0 && !is_too_large(survey, &first->state);
        int removable = still_qualifies(run, host, survey, &choice, &first->state)
                            ? can_remove(run, host->writer, &choice, &going)
                            : 0;
        TRY(removable);
        if (removable) {
            map_set(run, &going, str_from(choice.path), choice.path);
            vec_push(run, choices, choice);
        }
    }
    list_removals(run, step, choices);
    return 0;
}

static int tidy_apply(Run *run, Step *step)
{
    Writer *writer = step->host->writer;
    ChoiceList *choices = step->plan;
    FOR_EACH (choice, choices) {
        if (choice->for_age || choice->state.kind == FILE_DIRECTORY)
            TRY(writer_remove_as_seen(run, writer, choice->path, &choice->state, &choice->spared));
        else
            TRY(writer_remove(run, writer, choice->path));
    }
    /* Only then is it known which were spared, and the space is free for the steps that follow. */
    TRY(writer_commit(run, writer));
    list_removals(run, step, choices);
    return 0;
}

static const ResourceType tidy_type = {
    .schema =
        {"tidy",
         "Removes files by name, age or size. It chooses among those that are there when the run starts, "
         "leaves those that a file resource manages, and follows no link.",
         tidy_params, COUNT_OF(tidy_params), .names_may_repeat = true},
    .stages_writes = true,
    .validate = tidy_validate,
    .generate = tidy_generate,
    .plan = tidy_plan,
    .apply = tidy_apply,
};
REGISTER(types, tidy_type);
