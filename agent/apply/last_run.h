/* The files that Puppet leaves after a run, for monitoring to read. A failure to write one is a warning. */
#pragma once

#include "apply/outcome.h"

typedef struct LastRun {
    const PuppetConf *conf;
    const Outcome *outcome;
    const Host *host; /* NULL if there was no catalog. */
    int64_t compile_ms;
} LastRun;

/* What last_run_summary.yaml holds: from a section's name to a hash of numbers or text. */
const Hash *last_run_summary(Run *run, const LastRun *last);
/* As `--summarize` prints that. */
Str last_run_summary_text(Run *run, const Hash *summary);
/* As the file holds it. */
Str last_run_summary_yaml(Run *run, const Hash *summary);
/* To `lastrunfile`. */
void last_run_save_summary(Run *run, const PuppetConf *conf, Str yaml);
/* To `classfile` and `resourcefile`. */
void last_run_save_catalog(Run *run, const PuppetConf *conf, const Catalog *catalog);
