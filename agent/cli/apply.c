#include "apply/plan/binding.h"
#include "apply/undo/rollback.h"
#include "base/log.h"
#include "cli/apply_options.h"
#include "cli/inputs.h"
#include "cli/junit.h"
#include "cli/outcome_json.h"
#include "cli/rehearse.h"
#include "cli/saved_plan.h"
#include "starlingx/script.h"
#include "state/lock.h"

static const Option apply_options[] = {
    {"fail-on-change", .help = "Exit 2 if anything changes, or would."},
    {"rollback-on-failure", .help = "If a step fails, restore the files that the run changed."},
    {"config-uuid", .value = "UUID", .help = "Make this the host's target, as a request would."},
    {"save-plan", .value = "FILE", .help = "With --dry-run: keep what it shows, for --plan."},
    {"plan", .value = "FILE", .help = "Apply exactly this plan, or refuse if anything has moved since."},
    {0},
};

static int report(Run *run, const Args *args, const Outcome *outcome, bool dry_run)
{
    if (args_flag(args, "json")) {
        json_auto_t *json = json_from_outcome(run, outcome, dry_run);
        TRY(json_print(run, json));
    }
    if (args_flag(args, "junit")) {
        JunitCases cases = {0};
        junit_add_outcome(run, &cases, outcome, args_flag(args, "fail-on-change"));
        TRY(junit_write(run, args, &cases));
    }
    return 0;
}

static bool asks_for_dry_run(const Args *args)
{
    const Value *noop = hash_get_text(&args->settings, "noop");
    return args_flag(args, "dry-run") || (noop && value_is_true(*noop));
}

/* The cause is the run's error. */
static int report_unstarted(Run *run, const Args *args)
{
    Outcome unstarted = {.error = error_take(run)};
    log_error(run, unstarted.error);
    TRY(report(run, args, &unstarted, asks_for_dry_run(args)));
    return EXIT_FAILED;
}

static int check_plan_options(Run *run, const Args *args)
{
    const char *option = args_flag(args, "plan") ? "plan" : "save-plan";
    if (!args_flag(args, option))
        return EXIT_OK;
    if (!args_text(args, option)[0])
        return args_refuse(run, args, "--%s is empty", option);
    if (args_flag(args, "plan") && args_flag(args, "save-plan"))
        return args_refuse(run, args, "--plan and --save-plan exclude each other");
    if (args_flag(args, "rehearse"))
        return args_refuse(run, args, "--%s and --rehearse exclude each other", option);
    if (args_flag(args, "save-plan") && !asks_for_dry_run(args))
        return args_refuse(run, args, "--save-plan needs --dry-run");
    return EXIT_OK;
}

/* `plan`, which may be NULL, binds the run. */
static int carry_out(Run *run, const Args *args, Job *job, const Plan *plan)
{
    AUTO_RUN_LOCK int lock = -1;
    if (script_stage_for_job(run, job) < 0 ||
        (plan && !job->request.dry_run && lock_take_run(run, job->config, &lock) < 0) ||
        (plan && plan_bind(run, job, plan) < 0))
        return report_unstarted(run, args);
    Plan *made = args_flag(args, "save-plan") ? plan_new(run) : NULL;
    if (made)
        plan_attend(run, job, made);

    int status;
    Outcome outcome = apply_options_run(run, args, job, false, &status);
    lock_release_run(&lock);
    if (made && outcome.error) {
        log_warning(run, "no plan was saved, since the dry run failed");
    } else if (made) {
        plan_complete(run, job, &outcome);
        if (saved_plan_write(run, args, job->config, made, &outcome) < 0) {
            log_error(run, outcome.error = error_take(run));
            status = EXIT_FAILED;
        }
    }
    TRY(report(run, args, &outcome, job->request.dry_run && !outcome.run));
    return status;
}

static int apply_main(Run *run, const Args *args)
{
    const Plan *plan = NULL;
    if (check_plan_options(run, args) != EXIT_OK)
        return EXIT_USAGE;
    if (args_flag(args, "plan") && saved_plan_read(run, &args, &plan) < 0)
        return report_unstarted(run, args);
    bool names_manifest = args->operands.count > 0;
    if ((plan ? inputs_find_work_in_settings : inputs_find_work)(run, &args) < 0)
        return report_unstarted(run, args);
    if (!inputs_name_work(args))
        return args_refuse(run, args, "name what to apply: --class NAME, a manifest, or -e CODE");
    if (args_flag(args, "rehearse") && asks_for_dry_run(args))
        return args_refuse(run, args, "--rehearse and --dry-run exclude each other");
    if (args_flag(args, "stand-in") && !args_flag(args, "rehearse"))
        return args_refuse(run, args, "--stand-in is for --rehearse: a real run would use the real program");

    Job job;
    if (apply_options_job(run, args, &job) < 0)
        return report_unstarted(run, args);
    job.after_failure = args_flag(args, "rollback-on-failure") ? rollback_failed_run : NULL;
    if (args_flag(args, "rehearse"))
        return rehearse_main(run, args, &job);

    /* A manifest that the settings name is found anew for a plan: a pack is not unpacked in one place twice.
     */
    Args call = *args;
    if (!names_manifest)
        call.operands = (TextList){0};
    return carry_out(run, &call, &job, plan);
}

static const CliCommand apply_command = {
    .name = "apply",
    .synopsis = "(--class NAME... | FILE.pp | -e CODE | --plan FILE) [OPTION]...",
    .summary = "Apply classes or a manifest to this host, now.",
    .options = {class_options, apply_options, apply_options_of_puppet, rehearse_options, site_options,
                junit_options},
    .operands_max = 1,
    .reports = true,
    .main = apply_main,
};
REGISTER(commands, apply_command);
