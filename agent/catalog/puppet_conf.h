/* Puppet's settings: /etc/puppet/puppet.conf over the defaults of Debian's packages. */
#pragma once

#include "lang/value.h"

/* The settings that `puppet apply` would have, by name, with their `$variables` filled in. The file need not
 * exist. `true` and `false` are booleans, and everything else is a string. */
int puppet_conf_load(Run *run, Hash **ret_settings);
/* NULL unless it is a string that is not empty. */
const char *puppet_conf_text(Run *run, const Hash *settings, const char *name);
