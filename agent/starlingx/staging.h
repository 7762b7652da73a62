/* The copy of the hieradata that StarlingX's hiera.yaml, and several of its programs, read. */
#pragma once

#include "apply/job.h"

/* The arguments of puppet-manifest-apply.sh, with their defaults worked out. */
typedef struct ScriptCall {
    const char *hieradata;
    const char *host;
    const char *personality;
    const char *manifest;     /* Its name: "runtime". */
    const char *runtime_data; /* Or NULL. */
} ScriptCall;

/* Whether the job applies classes on StarlingX from sysinv's own folder, and so takes the place of this call.
 * It must then be staged too: steps would otherwise read the copy that some earlier run left. */
bool staging_call_of_job(Run *run, const Job *job, ScriptCall *ret_call);

/* Fails if staging_fill could not have this call's inputs now. It changes nothing. */
int staging_check(Run *run, const ScriptCall *call);
/* Replaces the staging folder, whoever made it. The conductor may be rewriting its files, so a missing one
 * is waited for a while. Any input that stays missing, or that root cannot trust, is an error. */
int staging_fill(Run *run, const ScriptCall *call);
/* Both of those, with no lock, for a rehearsal: 1, or 0 if the job needs no staging. */
int staging_fill_for_job(Run *run, const Job *job);
