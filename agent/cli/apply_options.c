#include "cli/apply_options.h"
#include "apply/last_run.h"
#include "apply/run_settings.h"
#include "cli/exit_status.h"
#include "cli/inputs.h"
#include "cli/setting_options.h"
#include "sys/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

const Option apply_options_of_puppet[] = {
    {"dry-run", .help = "Show diffs and commands, and change nothing. Guards run."},
    {"noop", .is_setting = true, .help = "The same, but as in Puppet the commands of puppet.conf run."},
    {"tags", .value = "TAG,TAG", .help = "Apply only the steps with one of these tags."},
    {"skip_tags", .value = "TAG,TAG", .help = "Leave out the steps with one of these tags."},
    {"show_diff", .is_setting = true, .help = "Show how each file's content changes."},
    {"detailed-exitcodes", .help = "Exit as Puppet does: 2 for changes, 4 for failures, 6 for both."},
    {"test", 't', .help = "The same, with --verbose and --show_diff."},
    {"logdest", 'l', .value = "WHERE", .help = "Log to `console`, `syslog` or a file. May be repeated."},
    {"color", .value = "WHEN", .help = "`false` turns colour off, and `true` or `ansi` on."},
    {"trace", .help = "Accepted as Puppet's. Errors always show the chain of includes."},
    {0},
};

static int add_destination(Run *run, Str destination, LogLevel least)
{
    LogSink sink = {LOG_TO_SYSLOG, least, LOG_AT_ERROR, .timestamps = true};
    if (str_ends_with(destination, STR(".json")) || str_ends_with(destination, STR(".jsonl")))
        return error_set(run, NO_POS, "logdest %s: JSON logs are not supported; use --json", destination.ptr);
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
static int direct_log(Run *run, const Args *args, const Hash *settings, bool is_colour_set)
{
    const char *colour = args_text(args, "color");
    if (!colour && is_colour_set)
        colour = puppet_conf_text(run, settings, "color");
    LogLevel least = setting_options_log_level(args, settings);
    setting_options_colour(run, colour);
    FOR_EACH (sink, &run->log->sinks) {
        if (sink->fd == STDERR_FILENO)
            sink->least = MAX_OF(least, sink->least);
        else if (!args_flag(args, "json"))
            sink->least = least;
    }

    StrList destinations =
        args_flag(args, "logdest")
            ? args_names(run, args, "logdest")
            : str_split(run, str_from(puppet_conf_text(run, settings, "logdest")), STR(","));
    FOR_EACH (destination, &destinations)
        *destination = str_copy(run, str_trim(*destination));
    bool keeps_console = destinations.count == 0 || str_list_has(&destinations, STR("console"));
    FOR_EACH (destination, &destinations) {
        if (str_is(*destination, "console") || add_destination(run, *destination, least) == 0)
            continue;
        if (args_flag(args, "logdest"))
            return -1;
        /* A log that is lost must not keep the host from being managed. */
        log_warning(run, "%s", error_message(run, error_take(run)).ptr);
        keeps_console = true;
    }
    if (!keeps_console)
        log_remove_sink(run, STDOUT_FILENO);
    return 0;
}

/* They are the setting's value too, so an empty list lifts that of puppet.conf. */
static StrList given_tags(Run *run, const Args *args, const char *name, Hash *settings)
{
    StrList tags = args_names(run, args, name);
    if (args_flag(args, name))
        hash_set_text(run, settings, name, value_string(str_join(run, &tags, STR(","))));
    return tags;
}

int apply_options_job(Run *run, const Args *args, Job *ret_job)
{
    Job job;
    if (inputs_job(run, args, &job) < 0) {
        const Error *error = error_take(run);
        TRY(direct_log(run, args, &args->settings, false));
        run->error = error;
        return -1;
    }
    Request *request = &job.request;
    Hash *given = hash_copy(run, request->site.settings);
    request->site.settings = given;
    request->config_uuid = args_text(args, "config-uuid");
    request->tags = given_tags(run, args, "tags", given);
    request->skip_tags = given_tags(run, args, "skip_tags", given);
    if (args_flag(args, "rehearse"))
        hash_set_text(run, given, "noop", value_boolean(false));

    /* The run meets an error in the settings again, and records it. */
    if (run_settings_load(run, job.config, request, &job.conf) < 0)
        error_take(run);
    const PuppetConf *conf = run_settings_for_user(run, request, job.conf) ?: &(PuppetConf){.values = given};
    /* Its second run is to read what its first has left. */
    if (args_flag(args, "rehearse"))
        job.conf = NULL;
    /* A trial is made to be read, and writes to no log of the host's. */
    bool is_trial = args_flag(args, "dry-run") || args_flag(args, "rehearse");
    TRY(direct_log(run, args, is_trial ? given : conf->values, puppet_conf_is_chosen(conf, "color")));

    /* Who sets a target with a real run must see it fail, if puppet.conf holds that run back. */
    const Value *noop = hash_get_text(request->config_uuid ? given : conf->values, "noop");
    job.is_noop_run = noop && value_is_true(*noop) && !args_flag(args, "dry-run");
    /* Under the agent's own name, `--noop` promises that no step is taken. */
    job.takes_exempt_steps = (request->manifest || request->code) &&
                             (args->command->program || !run_settings_is_given(request, "noop"));
    request->dry_run = job.is_noop_run || args_flag(args, "dry-run");
    job.show_diffs = request->dry_run || args_flag(args, "test");
    *ret_job = job;
    return 0;
}

Outcome apply_options_run(Run *run, const Args *args, const Job *job, bool is_lenient, int *ret_status)
{
    const Hash *summary = NULL;
    bool command_failed = false;
    Job watched = *job;
    watched.ret_summary = &summary;
    watched.ret_command_failed = &command_failed;

    Outcome outcome = job_run(run, &watched);
    if (summary && !args_flag(args, "json") &&
        cli_print(run, "%s", last_run_summary_text(run, summary).ptr) < 0)
        log_error(run, error_take(run));
    if (command_failed)
        *ret_status = EXIT_FAILED;
    else if (is_lenient && outcome.counts[STEP_FAILED] && !interrupt_received() &&
             !apply_exit_is_detailed(args))
        *ret_status = EXIT_OK;
    else
        *ret_status = apply_exit_status(args, &outcome);
    return outcome;
}
