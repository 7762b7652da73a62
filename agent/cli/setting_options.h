/* Puppet's settings as options: `--name VALUE`, `--name=VALUE`, and for a boolean `--name` and `--no-name`.
 */
#pragma once

#include "base/log.h"
#include "catalog/puppet_settings.h"
#include "cli/command.h"

/* `typed` is the option up to any "=". NULL if it names no setting. */
const PuppetSetting *setting_options_find(Run *run, Str typed);
/* Reads such an option into args->settings, and leaves *words at the last word that it took. `attached` is
 * what followed the "=", or NULL. It returns an exit status. */
int setting_options_parse(Run *run, Args *args, Str typed, const char *attached, char ***words);
/* By --debug and --verbose, or else by the `log_level` among the settings. */
LogLevel setting_options_log_level(const Args *args, const Hash *settings);
/* Follows the value of `color`, which may be NULL. */
void setting_options_colour(Run *run, const char *when);
