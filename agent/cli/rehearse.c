#include "cli/rehearse.h"
#include "starlingx/staging.h"

#include "apply/rehearsal/rehearsal.h"
#include "base/buf.h"
#include "base/log.h"
#include "cli/exit_status.h"
#include "cli/junit.h"
#include "cli/outcome_json.h"

const Option rehearse_options[] = {
    {"rehearse", .help = "Really run, on a throwaway copy of this host, and show what changed. Needs root."},
    {"stand-in", .value = "NAME=PATH",
     .help = "In a rehearsal, run PATH in place of the program NAME. May be repeated."},
    {0},
};

static const char *change_name(const ChangedFile *file)
{
    return !file->before.kind ? "created" : !file->after.kind ? "removed" : "changed";
}

static const char *side_text(Run *run, const FileSide *side)
{
    if (side->target)
        return text_format(run, "link to %s, %s:%s", side->target, side->owner, side->group);
    return text_format(run, "%s %s %s:%s", side->kind, side->mode, side->owner, side->group);
}

/* "created /etc/motd (file 0644 root:root)". */
static Str file_heading(Run *run, const ChangedFile *file)
{
    const char *before = file->before.kind ? side_text(run, &file->before) : NULL;
    const char *after = file->after.kind ? side_text(run, &file->after) : NULL;
    const char *sides = after ? after : before;
    if (before && after && !str_is(str_from(before), after))
        sides = text_format(run, "%s -> %s", before, after);
    return log_clean(run, str_format(run, "%s %.*s (%s)", change_name(file), STR_ARG(file->path), sides));
}

/* A line for each group of files that are only counted. */
static StrList group_lines(Run *run, const ChangedFileList *files)
{
    typedef struct Counts {
        size_t created, changed, removed;
    } Counts;
    Map groups = {0};
    FOR_EACH (file, files) {
        if (!file->group)
            continue;
        Counts *counts = map_get(&groups, str_from(file->group));
        if (!counts)
            map_set(run, &groups, str_from(file->group), counts = NEW(run, Counts));
        *(!file->before.kind  ? &counts->created
          : !file->after.kind ? &counts->removed
                              : &counts->changed) += 1;
    }
    StrList lines = {0};
    FOR_EACH (group, &groups) {
        const Counts *counts = group->value;
        vec_push(run, &lines,
                 str_format(run, "  %.*s: %zu created, %zu changed, %zu removed", STR_ARG(group->key),
                            counts->created, counts->changed, counts->removed));
    }
    str_list_sort(&lines);
    return lines;
}

/* Why a step of the second run is not idempotent; or NULL. */
static const char *repetition(Run *run, const StepOutcome *step)
{
    if (step->status == STEP_FAILED)
        return text_format(run, "fails in a second run: %s",
                           error_message(run, step->error->cause ? step->error->cause : step->error).ptr);
    if (step->status != STEP_CHANGED)
        return NULL;
    return step->step.changes.count ? "changes again in a second run" : "is refreshed again in a second run";
}

typedef struct Repeat {
    const char *label;
    const char *reason;
} Repeat;

typedef VEC(Repeat) RepeatList;

static RepeatList find_repeats(Run *run, const Outcome *second)
{
    RepeatList repeats = {0};
    if (!second)
        return repeats;
    FOR_EACH (step, &second->steps) {
        const char *reason = repetition(run, step);
        if (reason)
            vec_push(run, &repeats, (Repeat){resource_label(run, step->step.resource), reason});
    }
    if (second->error && !second->counts[STEP_FAILED])
        vec_push(run, &repeats,
                 (Repeat){"The run",
                          text_format(run, "fails a second time: %s", error_line(run, second->error).ptr)});
    return repeats;
}

/* The first run's outcome, failed if the second failed: a class that works only once does not work. */
static Outcome overall_outcome(const Rehearsal *rehearsal)
{
    Outcome outcome = rehearsal->first;
    if (rehearsal->second)
        outcome.error = rehearsal->second->error;
    return outcome;
}

static int print_line(Run *run, Str text)
{
    return cli_print(run, "%.*s\n", STR_ARG(log_clean(run, text)));
}

static int print_text(Run *run, const Rehearsal *rehearsal, const RepeatList *repeats)
{
    TRY(cli_print(run, "\nSteps:\n"));
    FOR_EACH (step, &rehearsal->first.steps)
        TRY(print_line(run, str_format(run, "  %-12s %s", step_status_name(step->status),
                                       resource_label(run, step->step.resource))));

    TRY(cli_print(run, "\nFiles:%s\n", rehearsal->files.count ? "" : " none changed"));
    FOR_EACH (file, &rehearsal->files) {
        if (file->group)
            continue;
        TRY(cli_print(run, "%.*s\n", STR_ARG(file_heading(run, file))));
        /* A line of a file keeps the diff's margin, so it cannot pass for one of ours. */
        for (Str rest = file->diff, line; str_cut(rest, STR("\n"), &line, &rest);)
            TRY(print_line(run, line));
    }

    StrList groups = group_lines(run, &rehearsal->files);
    if (groups.count)
        TRY(cli_print(run, "\nFiles that came or went with packages (--json lists them):\n"));
    FOR_EACH (line, &groups)
        TRY(print_line(run, *line));

    if (repeats->count)
        TRY(cli_print(run, "\nNot idempotent:\n"));
    else if (rehearsal->second)
        TRY(cli_print(run, "\nA second run changed nothing.\n"));
    FOR_EACH (repeat, repeats)
        TRY(print_line(run, str_format(run, "  %s %s", repeat->label, repeat->reason)));
    return cli_print(run, "\nThe rehearsal %s. This host was not changed.\n",
                     overall_outcome(rehearsal).error ? "failed" : "succeeded");
}

static json_t *json_from_side(Run *run, const FileSide *side)
{
    if (!side->kind)
        return json_null();
    return json_pack("{s:s, s:s, s:o, s:o, s:o*}", "kind", side->kind, "mode", side->mode, "owner",
                     json_from_str(run, str_from(side->owner)), "group",
                     json_from_str(run, str_from(side->group)), "target",
                     side->target ? json_from_free_text(run, str_from(side->target)) : NULL);
}

static int print_json(Run *run, const Rehearsal *rehearsal, const RepeatList *repeats)
{
    json_t *files = json_array(), *steps = rehearsal->second ? json_array() : json_null();
    FOR_EACH (file, &rehearsal->files)
        json_array_append_new(
            files,
            json_pack("{s:o, s:s, s:o, s:o, s:o}", "path", json_from_free_text(run, file->path), "change",
                      change_name(file), "before", json_from_side(run, &file->before), "after",
                      json_from_side(run, &file->after), "diff", json_from_free_text(run, file->diff)));
    FOR_EACH (repeat, repeats)
        json_array_append_new(steps, json_pack("{s:o, s:o}", "resource",
                                               json_from_free_text(run, str_from(repeat->label)), "reason",
                                               json_from_free_text(run, str_from(repeat->reason))));

    Outcome outcome = overall_outcome(rehearsal);
    json_auto_t *json = json_from_outcome(run, &outcome, false);
    if (!outcome.error)
        json_object_set_new(json, "state", json_string("rehearsed"));
    json_object_set_new(json, "files", files);
    json_object_set_new(json, "not_idempotent", steps);
    return json_print(run, json);
}

static Str junit_document(Run *run, const Args *args, const Rehearsal *rehearsal, const RepeatList *repeats)
{
    JunitCases cases = {0};
    junit_add_outcome(run, &cases, &rehearsal->first, args_flag(args, "fail-on-change"));

    Buf files = {.run = run}, second = {.run = run};
    FOR_EACH (file, &rehearsal->files)
        if (!file->group)
            buf_printf(&files, "%.*s\n%.*s", STR_ARG(file_heading(run, file)), STR_ARG(file->diff));
    StrList groups = group_lines(run, &rehearsal->files);
    FOR_EACH (line, &groups)
        buf_printf(&files, "%.*s\n", STR_ARG(*line));
    FOR_EACH (repeat, repeats)
        buf_printf(&second, "not idempotent: %s %s\n", repeat->label, repeat->reason);
    vec_push(run, &cases,
             (JunitCase){.group = STR("rehearsal"), .name = STR("files"), .output = buf_str(&files)});
    JunitCase again = {.group = STR("rehearsal"), .name = STR("second run"), .output = buf_str(&second)};
    if (!rehearsal->second)
        again.skipped = STR("the first run failed");
    else if (rehearsal->second->error)
        again.failure = error_render(run, rehearsal->second->error);
    vec_push(run, &cases, again);
    return junit_render(run, args, &cases);
}

static int report(Run *run, const Rehearsal *rehearsal, const void *context, Str *ret_document)
{
    const Args *args = context;
    RepeatList repeats = find_repeats(run, rehearsal->second);
    TRY((args_flag(args, "json") ? print_json : print_text)(run, rehearsal, &repeats));
    if (args_flag(args, "junit"))
        *ret_document = junit_document(run, args, rehearsal, &repeats);
    Outcome outcome = overall_outcome(rehearsal);
    return apply_exit_status(args, &outcome);
}

int rehearse_main(Run *run, const Args *args, const Job *job)
{
    StrList stand_ins = args_list(run, args, "stand-in");
    Str document = STR("");
    RehearsalHooks hooks = {.stage = staging_fill_for_job, .report = report, .context = args};
    int status = rehearsal_run(run, job, &stand_ins, hooks, &document);
    if (status < 0) {
        Rehearsal refused = {.first.error = error_take(run)};
        log_error(run, refused.first.error);
        if (args_flag(args, "json"))
            TRY(print_json(run, &refused, &(RepeatList){0}));
        document = junit_document(run, args, &refused, &(RepeatList){0});
        status = EXIT_FAILED;
    }
    return junit_save(run, args, document) < 0 ? -1 : status;
}
