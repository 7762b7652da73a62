/* What Puppet needs of the site's data when it takes over a run. */
#pragma once

#include "hiera/hiera.h"

/* A hiera.yaml that may be written to any folder, with a request's data above all other levels. */
typedef struct PuppetHierarchy {
    Value config;
    const char *request_path; /* Where it expects that data, as JSON. */
} PuppetHierarchy;

/* From the site's hiera.yaml, whose levels stay as they are written: only Puppet knows the variables that its
 * compile will set. The request's file is in `folder`. */
int hiera_config_for_puppet(Run *run, const char *path, const char *folder, PuppetHierarchy *ret_hierarchy);
/* The same for a site that has no hiera.yaml. */
int hiera_files_for_puppet(Run *run, Hiera *hiera, Variables variables, const char *folder,
                           PuppetHierarchy *ret_hierarchy);

/* Makes a secret of each value in the eyaml levels of any layer that the host's key opens, since Puppet may
 * print any. In a path, an unknown variable stands for every name. What cannot be read is left to Puppet. */
void hiera_learn_encrypted(Run *run, Hiera *hiera, Variables variables);
/* Fails if Puppet would take the ciphertext in a `secure_*` file of the site for the value. */
int hiera_refuse_ciphertext(Run *run, Hiera *hiera, Variables variables);
