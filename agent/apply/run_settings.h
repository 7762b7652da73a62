/* Those of Puppet's settings that govern a run as a whole, and not its compile. */
#pragma once

#include "request/request.h"

/* Gives NULL for a run of classes alone with no setting as an option, which none governs. */
int run_settings_load(Run *run, const Config *config, const Request *request, const PuppetConf **ret_conf);
/* Without the commands and files that are root's, if this is another user. `conf` may be NULL. */
const PuppetConf *run_settings_for_user(Run *run, const Request *request, const PuppetConf *conf);
/* Gives the request the tags that it lacks, and this process its PATH. Fails if `noop` forbids the run. */
int run_settings_follow(Run *run, const PuppetConf *conf, Request *request);
/* As if it had been given as an option. */
void run_settings_give(Run *run, Request *request, const char *name, Value value);
/* Whether it was. */
bool run_settings_is_given(const Request *request, const char *name);
/* For a run that must be whole: fails if the tags of puppet.conf would leave a step out. `catalog` is NULL
 * after a run in which Puppet left out some step, and then any tags there are taken for the cause. */
int run_settings_check_tags(Run *run, const PuppetConf *conf, const Request *request, const Catalog *catalog);
/* The steps with `noop => false`. */
ResourceList run_settings_exempt_steps(Run *run, const Catalog *catalog);
/* Gives every other step `noop => true`. */
void run_settings_hold_steps_back(Run *run, Catalog *catalog);
/* Runs the command that the setting names, if any. With `is_dry` it only says so. */
int run_settings_call(Run *run, const PuppetConf *conf, const char *setting, bool is_dry);
