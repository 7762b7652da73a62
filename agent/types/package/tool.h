/* What the providers share that drive one tool for one step at a time: gem, pip, npm, rpm, dnf and yum. */
#pragma once

#include "types/package/provider.h"
#include "types/package/versions.h"

#define TOOL_ANY_STATUS (-1)

/* Before any change, for any provider: checks `command` and `source`, and makes secrets of the credentials in
 * URLs. */
int tool_validate(Run *run, const Resource *resource);
/* Refuses, as unsupported, a name that the pattern does not match: Puppet would hand it to the tool, and find
 * the package missing in every run. */
int tool_validate_name(Run *run, const Resource *resource, const char *pattern);
/* Each version or range in `ensure` must be one. */
int tool_validate_versions(Run *run, const Resource *resource, const VersionScheme *scheme);

/* Fails if the step's provider has `programs`, and the one to use is not installed. */
int tool_check(Run *run, const Step *step);
/* That program. */
const char *tool_program(Run *run, const Step *step);
/* A command that asks about the host or a repository. Its answer holds until any step acts. The exit status
 * may be 0 or `other_status`. */
int tool_ask(Run *run, const Step *step, const Command *command, int other_status, CommandResult *ret_result);
/* The same for a plain argv and the status 0. */
int tool_read(Run *run, const Step *step, TextList argv, Str *ret_stdout);
/* A command that changes packages. */
int tool_change(Run *run, const Step *step, Command *command);

/* Adds those words of the attribute that another subcommand takes too. `names` are separated by spaces, and
 * one that ends in `=` has a value, in the same word or the next. */
int tool_pick_options(Run *run, const Resource *resource, const char *attribute, const char *names,
                      TextList *argv);
/* The value of the last of such options; NULL if there is none. */
int tool_option_value(Run *run, const Resource *resource, const char *attribute, const char *names,
                      const char **ret_value);

/* The absolute path of a `source` that is a path or a file: URL; else NULL. */
const char *tool_source_file(Run *run, const Resource *resource);
/* Fails unless the version that the `source` holds is what the task asks for. */
int tool_check_source(Run *run, const PackageTask *task, bool has_the_name, const char *name,
                      const char *version);
/* For a `find` that has found nothing. These tools leave no configuration behind, so that meets `purged` too.
 */
Package tool_absent_package(Run *run, const Step *step, bool for_removal);
