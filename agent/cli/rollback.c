/* `agent rollback`. */
#include "apply/undo/rollback.h"
#include "base/log.h"
#include "cli/inputs.h"
#include "cli/outcome_json.h"

static const Option rollback_options[] = {
    {"dry-run", .help = "Show what would be restored and refreshed, and change nothing.", .alias = "noop"},
    {"force",
     .help = "Overwrite files that have changed since the run, and pass over those that cannot be restored."},
    {0},
};

static const char *status_of(const Restoration *file, const Rollback *rollback, bool dry_run)
{
    if (file->failed)
        return "failed";
    if (!file->chosen)
        return file->hindrance == HINDRANCE_CHANGED ? "changed_since" : "left";
    if (rollback->refused || (rollback->run == 0 && !dry_run))
        return "not_tried";
    return dry_run ? "would_restore" : "restored";
}

static int print_json(Run *run, const Rollback *rollback, bool dry_run, const Error *error)
{
    json_t *files = json_array(), *steps = json_array();
    FOR_EACH (file, &rollback->plan.files)
        json_array_append_new(
            files,
            json_pack("{s:o, s:s, s:s, s:o*}", "path", json_from_free_text(run, str_from(file->path)),
                      "status", status_of(file, rollback, dry_run), "restores", restore_summary(run, file),
                      "reason", file->reason ? json_from_free_text(run, str_from(file->reason)) : NULL));
    FOR_EACH (step, &rollback->plan.not_undone)
        json_array_append_new(steps, json_from_str(run, str_from(step->author.step)));
    json_auto_t *report =
        json_pack("{s:o?, s:o?, s:b, s:o, s:o, s:o, s:o, s:o}", "undone_run",
                  rollback->undone_run ? json_integer(rollback->undone_run) : NULL, "run",
                  rollback->run ? json_integer(rollback->run) : NULL, "dry_run", dry_run, "files", files,
                  "not_undone", steps, "refreshed", json_from_str_list(run, &rollback->refreshed), "classes",
                  json_from_str_list(run, &rollback->classes), "error", json_from_error(run, error));
    return json_print(run, report);
}

static int rollback_main(Run *run, const Args *args)
{
    RollbackOptions options = {.dry_run = args_flag(args, "dry-run"), .force = args_flag(args, "force")};
    if (args->operands.count > 0 &&
        (!str_to_int(str_from(args->operands.items[0]), 10, &options.run) || options.run < 1))
        return args_refuse(run, args, "'%s' is not the number of a run; `agent runs` lists them",
                           args->operands.items[0]);

    Rollback rollback = {0};
    const Error *error = NULL;
    if (inputs_config(run, args, &options.config) < 0 || rollback_run(run, &options, &rollback) < 0)
        error = error_take(run);
    if (rollback.classes.count > 0)
        log_notice(run, "%s out of date until applied again: %.*s", options.dry_run ? "Would be" : "Now",
                   STR_ARG(str_join(run, &rollback.classes, STR(", "))));
    if (error)
        log_error(run, error);
    if (args_flag(args, "json"))
        TRY(print_json(run, &rollback, options.dry_run, error));
    return error ? EXIT_FAILED : EXIT_OK;
}

static const CliCommand rollback_command = {
    .name = "rollback",
    .synopsis = "[RUN] [OPTION]...",
    .summary = "Restore the files that a run changed; by default, the latest run that changed anything.",
    .options = {rollback_options},
    .operands_max = 1,
    .reports = true,
    .main = rollback_main,
};
REGISTER(commands, rollback_command);
