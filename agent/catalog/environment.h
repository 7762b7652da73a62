/* A directory environment: the folder of `environmentpath` that has a site's modules, data and manifests. */
#pragma once

#include "catalog/puppet_conf.h"

typedef struct Environment {
    const char *name;
    const char *folder;   /* NULL if it has none. */
    const char *obstacle; /* What has the folder's name but is none, such as a dead link; or NULL. */
    Hash written;         /* What its environment.conf sets. */
} Environment;

/* The one that the settings name. With a `folder`, they give it only its name. */
int environment_open(Run *run, const PuppetConf *conf, const char *folder, Environment *ret_environment);
/* Fails if it has no folder and is not `production`, which needs none. */
int environment_check_exists(Run *run, const PuppetConf *conf, const Environment *environment);
/* A file or folder in it; NULL if there is none. */
const char *environment_file(Run *run, const Environment *environment, const char *name);
/* The setting `modulepath`, as Puppet works it out. */
TextList environment_module_path(Run *run, const PuppetConf *conf, const Environment *environment);
/* Only what the environment itself asks for, by its environment.conf or by having `modules`. */
TextList environment_own_modules(Run *run, const Environment *environment);
/* What is searched after the `modulepath`. */
TextList environment_vendored_modules(Run *run, const PuppetConf *conf);
/* The setting `manifest` likewise: a file or folder, which need not exist; or NULL. */
const char *environment_manifest(Run *run, const PuppetConf *conf, const Environment *environment);
