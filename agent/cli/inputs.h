/* The options by which commands name their config, data, modules and classes. */
#pragma once

#include "apply/job.h"
#include "cli/command.h"

/* Those that say which data, modules and facts to read, which Puppet to follow, and how much to log. */
extern const Option site_options[];
/* --class and -e. A command with these takes a manifest as its operand. */
extern const Option class_options[];

/* Reads --config, or the default file. Without either, a user other than root gets their own folders. */
int inputs_config(Run *run, const Args *args, const Config **ret_config);
int inputs_site_options(Run *run, const Args *args, SiteOptions *ret_options);
int inputs_site(Run *run, const Args *args, Site **ret_site);
/* A job with its config, site, classes, manifest and code filled in. */
int inputs_job(Run *run, const Args *args, Job *ret_job);
/* If they name none, or the manifest "-", replaces the arguments by ones that name the code on stdin. If that
 * is empty, Puppet's settings may name something. */
int inputs_find_work(Run *run, const Args **args);
/* Only the last of that. */
int inputs_find_work_in_settings(Run *run, const Args **args);
/* Whether the arguments name a class, a manifest or code. */
bool inputs_name_work(const Args *args);
