/* Root reads nothing that an untrusted user could have written. Trusted are root, the caller of sudo, and
 * those that agent.conf lists. For any other user than root, owners and modes are not judged. */
#pragma once

#include "base/run.h"

/* Replaces the process's list of further trusted users and groups, given by name or number. */
int trust_configure(Run *run, const TextList *owners, const TextList *groups);

/* The command line, which must outlive all checks. A pipe or a device is read only if it is named there. */
void trust_set_arguments(char *const *argv);

/* Fails, naming the file and the remedy, if an untrusted user could change what `path` leads to: through
 * the file, a folder above it or a link on the way. A sticky folder such as /tmp may be above it.
 * For a missing path the folders that exist are judged. For a folder, its entries are not.
 * It also fails, for any user, on a pipe or device that reading could wait on for ever.
 *
 * Folders that have passed are remembered, so a call usually costs one stat() and one lstat(). */
int trust_check(Run *run, const char *path);

/* trust_check, then io_read_file_if_exists: 1 with the content, or 0 if there is no such file. Either is
 * noted as an input of the run. */
int trust_read_file_if_exists(Run *run, const char *path, size_t size_max, Str *ret_content);
int trust_read_file(Run *run, const char *path, size_t size_max, Str *ret_content);

/* Forgets the folders that have passed. A process that lives long calls this before new work. */
void trust_forget(void);
