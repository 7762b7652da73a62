/* puppet apply */
#include "cli/apply_options.h"
#include "cli/inputs.h"
#include "cli/puppet/commands.h"

static const Option own_options[] = {
    {"execute", 'e', .value = "CODE", .help = "Apply this code."},
    {0},
};

static int apply(Run *run, const Args *args)
{
    const char *printed = puppet_conf_text(run, &args->settings, "configprint");
    if (printed)
        return puppet_print_settings(run, args, str_split(run, str_from(printed), STR(",")));
    TRY(inputs_find_work(run, &args));
    if (!inputs_name_work(args))
        return args_refuse(run, args, "name a manifest, or give -e CODE, or code on stdin");

    Job job;
    int status;
    TRY(apply_options_job(run, args, &job));
    SiteOptions loaded = job.request.site;
    loaded.conf = job.conf;
    TRY(puppet_prefer_own_data(run, job.config, &loaded));
    job.request.site.hiera_config = loaded.hiera_config;
    apply_options_run(run, args, &job, true, &status);
    return status;
}

const CliCommand puppet_apply_command = {
    .program = "puppet",
    .name = "apply",
    .synopsis = "[FILE.pp | -e CODE] [OPTION]...",
    .summary = "Apply a manifest to this host, by default the one on stdin.",
    .options = {own_options, apply_options_of_puppet, puppet_site_options},
    .operands_max = 1,
    .main = apply,
};
