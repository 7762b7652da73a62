/* The core facts, in groups that are resolved together. Private to this folder.
 * A resolver sets its facts, structured and legacy, and leaves out what the host does not tell. */
#pragma once

#include "facts/facts.h"

typedef struct Gathering {
    Run *run;
    const FactsOptions *options;
    Hash *facts;
} Gathering;

void facts_resolve_os(const Gathering *gathering);
void facts_resolve_kernel(const Gathering *gathering);
void facts_resolve_platform(const Gathering *gathering);
void facts_resolve_host_name(const Gathering *gathering);
void facts_resolve_networking(const Gathering *gathering);
void facts_resolve_processors(const Gathering *gathering);
void facts_resolve_memory(const Gathering *gathering);
void facts_resolve_dmi(const Gathering *gathering);
void facts_resolve_virtual(const Gathering *gathering);
void facts_resolve_disks(const Gathering *gathering);
void facts_resolve_partitions(const Gathering *gathering);
void facts_resolve_mounts(const Gathering *gathering);
void facts_resolve_identity(const Gathering *gathering);
void facts_resolve_clock(const Gathering *gathering);
void facts_resolve_ssh(const Gathering *gathering);
void facts_resolve_agent(const Gathering *gathering);
void facts_resolve_ruby(const Gathering *gathering);
void facts_resolve_augeas(const Gathering *gathering);

/* FACTER_* variables over the files in facts.d. A broken file is warned of and passed over; *ret_broken is
 * why the last of those was, or NULL. */
int facts_read_external(Run *run, const FactsOptions *options, Hash *facts, const Error **ret_broken);
/* External facts as lines of `name=value`. */
void facts_add_lines(Run *run, Hash *facts, Str text);

/* By the name of each interface that has a lease. */
const Hash *facts_dhcp_servers(Run *run);

/* The one that was given, or else the host's name with its domain. */
Str facts_certname(Run *run, const FactsOptions *options);

/* A file of the system, trimmed; empty if it cannot be read. */
PRINTF(2, 3) Str fact_read(Run *run, const char *path_format, ...);
/* The names in a folder of the system; none if it cannot be listed. */
StrList fact_list(Run *run, const char *folder);
/* The value on the first line of the form `key SEPARATOR value`, trimmed and unquoted; or empty. */
Str fact_field(Str text, const char *key, char separator);
/* The digits that the text starts with; 0 if there are none. */
int64_t fact_number(Str text);
/* Undef for empty text. */
Value fact_text(Str text);
/* Sets a fact by its dotted `path`, making the hashes on the way, and by its `legacy` name. Either name may
 * be NULL. Undef sets nothing. */
void fact_set(Run *run, Hash *facts, const char *path, const char *legacy, Value value);
/* Sets `name` to "1.50 GiB" and `name_bytes` to the number. */
void fact_set_size(Run *run, Hash *facts, const char *name, const char *legacy, int64_t bytes);
