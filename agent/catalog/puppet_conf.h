/* Puppet's settings: /etc/puppet/puppet.conf over the defaults of Debian's package of the run's Puppet. */
#pragma once

#include "lang/value.h"

/* The settings that `puppet apply` would have, by name, with their `$variables` filled in. The file need not
 * exist. `true` and `false` are booleans, and everything else is a string. */
int puppet_conf_load(Run *run, Hash **ret_settings);
bool puppet_conf_exists(void);
/* As puppet_conf_load, given the text of the file. */
int puppet_conf_parse(Run *run, Str file, Hash **ret_settings);
/* The `modulepath` of an environment.conf, with the settings in it filled in; or NULL. */
int puppet_conf_environment_path(Run *run, const Hash *settings, const char *file, const char **ret_path);
/* NULL unless it is a string that is not empty. */
const char *puppet_conf_text(Run *run, const Hash *settings, const char *name);
/* For a setting that has a default. */
bool puppet_conf_is_on(const Hash *settings, const char *name);
int puppet_conf_strictness(Run *run, const Hash *settings, Strictness *ret_strictness);
/* Fails, as unsupported, if a setting would make `puppet apply` do something that the agent would not. */
int puppet_conf_check_supported(Run *run, const Hash *settings);
