/* Documents that are made from the tables of commands and resource types, so that they cannot go stale. */
#pragma once

#include "base/buf.h"

#define REFERENCE_NOTICE "<!-- Made by `make reference` from the tables in %s. Edit those. -->\n\n"

/* Markdown. */
void reference_commands(Buf *out);
/* Fails, in the run of `out`, unless the types and the entries in type_entries.c match. */
void reference_resources(Buf *out);
/* A JSON Schema for hieradata files that define classes. */
void reference_class_schema(Buf *out);
void reference_bash_completion(Buf *out);
void reference_zsh_completion(Buf *out);
/* The Puppet and Facter that the agent follows on this system, as variables for Debian's control file.
 * A failure is left in the run of `out`. */
void reference_package_versions(Buf *out);
