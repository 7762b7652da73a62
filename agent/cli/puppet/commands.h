/* The agent under the names `puppet` and `facter`, for scripts that still call them. Each command takes what
 * it can do as the real one does, and refuses the rest by name. */
#pragma once

#include "catalog/site.h"
#include "cli/command.h"

extern const CliCommand puppet_apply_command, puppet_config_command, puppet_lookup_command,
    puppet_module_command, puppet_parser_command, puppet_resource_command;

/* --modulepath and the like. */
extern const Option puppet_site_options[];
/* Makes Puppet's own hiera.yaml, if it has one, win over the hieradata of agent.conf. */
int puppet_prefer_own_data(Run *run, const Config *config, SiteOptions *options);
int puppet_open_site(Run *run, const Args *args, Site **ret_site);
/* As `puppet config print`. No names stand for all. */
int puppet_print_settings(Run *run, const Args *args, StrList names);

/* Each takes all of the program's arguments, and returns as a command's `main` does. */
int puppet_main(Run *run, char **argv);
int facter_main(Run *run, char **argv);
