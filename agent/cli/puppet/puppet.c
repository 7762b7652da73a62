/* puppet */
#include "base/log.h"
#include "cli/inputs.h"
#include "cli/puppet/commands.h"
#include "cli/usage.h"
#include "config/config.h"

static const CliCommand *const subcommands[] = {&puppet_apply_command,  &puppet_config_command,
                                                &puppet_lookup_command, &puppet_module_command,
                                                &puppet_parser_command, &puppet_resource_command};

const Option puppet_site_options[] = {
    {"modulepath", .value = "DIR:DIR", .help = "Look for modules in these folders."},
    {"hiera_config", .value = "FILE", .help = "Read data as this hiera.yaml says."},
    {"host", .value = "NAME", .help = "Use this name for the host.", .alias = "certname"},
    {"environment", 'E', .value = "NAME", .is_setting = true,
     .help = "Use this environment. Every other setting is an option too."},
    {"verbose", 'v', .help = "Log more."},
    {"debug", 'd', .help = "Log everything."},
    {0},
};

int puppet_prefer_own_data(Run *run, const Config *config, SiteOptions *options)
{
    PuppetConf conf;
    TRY(site_load_conf(run, config, options, &conf));
    if (!options->hiera_config)
        options->hiera_config = site_puppet_hiera_config(run, &conf);
    return 0;
}

int puppet_open_site(Run *run, const Args *args, Site **ret_site)
{
    const Config *config;
    SiteOptions options;
    TRY(inputs_config(run, args, &config));
    TRY(inputs_site_options(run, args, &options));
    options.section = args_text(args, "section");
    TRY(puppet_prefer_own_data(run, config, &options));
    return site_open(run, config, &options, ret_site);
}

static int print_version(Run *run)
{
    const Config *config;
    TRY(config_load(run, NULL, CONFIG_FOR_CALLER, &config));
    return cli_print(run, "%s\n", config->dialect->puppet);
}

static int print_help(Run *run)
{
    TRY(cli_print(run, "Usage: puppet COMMAND [OPTION]...\n\nThis is manifest-agent, in Puppet's place.\n\n"
                       "Commands:\n"));
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        TRY(cli_print(run, "  %-16s%s\n", subcommands[i]->name, subcommands[i]->summary));
    return 0;
}

int puppet_main(Run *run, char **argv)
{
    Str word = str_from(argv[1] ?: "help");
    bool is_alone = !argv[1] || !argv[2];
    if (is_alone && (str_is(word, "--version") || str_is(word, "-V")))
        return print_version(run);
    if (is_alone && (str_is(word, "help") || str_is(word, "--help") || str_is(word, "-h")))
        return print_help(run);
    /* `puppet help apply`. */
    bool asks_help = str_is(word, "help");
    if (asks_help)
        word = str_from(argv[2]);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (str_is(word, subcommands[i]->name))
            return asks_help ? usage_print_command(run, subcommands[i])
                             : usage_run(run, subcommands[i], argv, argv + 2);
    return error_set(
        run, NO_POS,
        "'puppet %s' is not supported: this is manifest-agent, in Puppet's place. See 'puppet --help'",
        word.ptr);
}
