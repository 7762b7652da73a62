/* The copy of the hieradata that StarlingX's hiera.yaml, and several of its programs, read. */
#pragma once

#include "base/run.h"

#define STAGING_FOLDER "/tmp/puppet"

/* The arguments of puppet-manifest-apply.sh, with their defaults worked out. */
typedef struct ScriptCall {
    const char *hieradata;
    const char *host;
    const char *personality;
    const char *manifest;     /* Its name: "runtime". */
    const char *runtime_data; /* Or NULL. */
} ScriptCall;

/* Replaces the staging folder, whoever made it. The conductor may be rewriting its files, so a missing one
 * is waited for a while. Any input that stays missing, or that root cannot trust, is an error. */
int staging_fill(Run *run, const ScriptCall *call);
