#include "apply/undo/rollback.h"
#include "base/log.h"
#include "cli/exit_status.h"
#include "cli/inputs.h"
#include "cli/junit.h"
#include "cli/outcome_json.h"
#include "cli/rehearse.h"
#include "starlingx/script.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const Option apply_options[] = {
    {"dry-run", .help = "Show diffs and commands, and change nothing. Guards run.", .alias = "noop"},
    {"fail-on-change", .help = "Exit 2 if anything changes, or would."},
    {"rollback-on-failure", .help = "If a step fails, restore the files that the run changed."},
    {"config-uuid", .value = "UUID", .help = "Make this the host's target, as a request would."},
    {"tags", .value = "TAG,TAG", .help = "Apply only the steps with one of these tags."},
    {"skip_tags", .value = "TAG,TAG", .help = "Leave out the steps with one of these tags."},
    {"show_diff", .help = "Show how each file's content changes."},
    {"detailed-exitcodes", .help = "Exit as Puppet does: 2 for changes, 4 for failures, 6 for both."},
    {"logdest", 'l', .value = "WHERE", .help = "Log to `console`, `syslog` or a file. May be repeated."},
    {"color", .value = "WHEN", .help = "`false` turns colour off, and `true` or `ansi` on."},
    {"trace", .help = "Accepted as Puppet's. Errors always show the chain of includes."},
    {0},
};

static int add_destination(Run *run, Str destination, LogLevel least)
{
    LogSink sink = {LOG_TO_SYSLOG, least, LOG_AT_ERROR, .timestamps = true};
    if (str_ends_with(destination, STR(".json")) || str_ends_with(destination, STR(".jsonl")))
        return error_set(run, NO_POS, "--logdest %s: JSON logs are not supported; use --json",
                         destination.ptr);
    if (!str_is(destination, "syslog")) {
        /* It stays open until the process ends. */
        sink.fd = open(destination.ptr, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        if (sink.fd < 0)
            return error_errno(run, errno, "cannot open the log '%s'", destination.ptr);
    }
    log_add_sink(run, sink);
    return 0;
}

/* As in Puppet, another destination takes the console's place, but errors still reach stderr. */
static int direct_log(Run *run, const Args *args)
{
    const char *colour = args_text(args, "color");
    if (colour)
        FOR_EACH (sink, &run->log->sinks)
            sink->colour = str_is(str_from(colour), "true") || str_is(str_from(colour), "ansi");

    StrList destinations = args_names(run, args, "logdest");
    LogLevel least = args_flag(args, "debug")     ? LOG_AT_DEBUG
                     : args_flag(args, "verbose") ? LOG_AT_INFO
                                                  : LOG_AT_NOTICE;
    if (destinations.count && !str_list_has(&destinations, STR("console")))
        log_remove_sink(run, STDOUT_FILENO);
    FOR_EACH (destination, &destinations)
        if (!str_is(*destination, "console"))
            TRY(add_destination(run, *destination, least));
    return 0;
}

static int report(Run *run, const Args *args, const Outcome *outcome)
{
    if (args_flag(args, "json")) {
        json_auto_t *json = json_from_outcome(run, outcome, args_flag(args, "dry-run"));
        TRY(json_print(run, json));
    }
    if (args_flag(args, "junit")) {
        JunitCases cases = {0};
        junit_add_outcome(run, &cases, outcome, args_flag(args, "fail-on-change"));
        TRY(junit_write(run, args, &cases));
    }
    return apply_exit_status(args, outcome);
}

/* The cause is the run's error. */
static int report_unstarted(Run *run, const Args *args)
{
    Outcome unstarted = {.error = error_take(run)};
    log_error(run, unstarted.error);
    return report(run, args, &unstarted);
}

static int apply_main(Run *run, const Args *args)
{
    if (!inputs_name_work(args))
        return args_refuse(run, args, "name what to apply: --class NAME, a manifest, or -e CODE");
    if (args_flag(args, "rehearse") && args_flag(args, "dry-run"))
        return args_refuse(run, args, "--rehearse and --dry-run exclude each other");
    if (args_flag(args, "stand-in") && !args_flag(args, "rehearse"))
        return args_refuse(run, args, "--stand-in is for --rehearse: a real run would use the real program");

    Job job;
    if (direct_log(run, args) < 0 || inputs_job(run, args, &job) < 0)
        return report_unstarted(run, args);
    job.request.config_uuid = args_text(args, "config-uuid");
    job.request.tags = args_names(run, args, "tags");
    job.request.skip_tags = args_names(run, args, "skip_tags");
    job.request.dry_run = args_flag(args, "dry-run");
    job.show_diffs = job.request.dry_run || args_flag(args, "show_diff");
    job.after_failure = args_flag(args, "rollback-on-failure") ? rollback_failed_run : NULL;
    if (args_flag(args, "rehearse"))
        return rehearse_main(run, args, &job);

    if (script_stage_for_job(run, &job) < 0)
        return report_unstarted(run, args);
    Outcome outcome = job_run(run, &job);
    return report(run, args, &outcome);
}

static const CliCommand apply_command = {
    .name = "apply",
    .synopsis = "(--class NAME... | FILE.pp | -e CODE) [OPTION]...",
    .summary = "Apply classes or a manifest to this host, now.",
    .options = {class_options, apply_options, rehearse_options, site_options, junit_options},
    .operands_max = 1,
    .reports = true,
    .main = apply_main,
};
REGISTER(commands, apply_command);
