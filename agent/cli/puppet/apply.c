/* puppet apply */
#include "cli/apply_options.h"
#include "cli/exit_status.h"
#include "cli/inputs.h"
#include "cli/puppet/commands.h"
#include "sys/interrupt.h"

static const Option own_options[] = {
    {"execute", 'e', .value = "CODE", .help = "Apply this code."},
    {"dry-run", .help = "Change nothing.", .alias = "noop"},
    {0},
};

static int apply(Run *run, const Args *args)
{
    if (!inputs_name_work(args))
        return args_refuse(run, args, "a manifest on stdin is not supported: name a file, or give -e CODE");
    Job job;
    TRY(apply_options_direct_log(run, args));
    TRY(inputs_job(run, args, &job));
    TRY(puppet_prefer_own_data(run, job.config, &job.request.site));
    apply_options_fill(run, args, &job);

    Outcome outcome = job_run(run, &job);
    /* Puppet tells of a failed step in its exit status only when asked to. */
    if (outcome.counts[STEP_FAILED] && !interrupt_received() && !args_flag(args, "detailed-exitcodes"))
        return EXIT_OK;
    return apply_exit_status(args, &outcome);
}

const CliCommand puppet_apply_command = {
    .program = "puppet",
    .name = "apply",
    .synopsis = "(FILE.pp | -e CODE) [OPTION]...",
    .summary = "Apply a manifest to this host.",
    .options = {own_options, apply_options_of_puppet, puppet_site_options},
    .operands_max = 1,
    .main = apply,
};
