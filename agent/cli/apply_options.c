#include "cli/apply_options.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

const Option apply_options_of_puppet[] = {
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
int apply_options_direct_log(Run *run, const Args *args)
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

void apply_options_fill(Run *run, const Args *args, Job *job)
{
    job->request.tags = args_names(run, args, "tags");
    job->request.skip_tags = args_names(run, args, "skip_tags");
    job->request.dry_run = args_flag(args, "dry-run");
    job->show_diffs = job->request.dry_run || args_flag(args, "show_diff");
}
