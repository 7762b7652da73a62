/* rpm's database and files, which dnf and yum go by too. A Package's name is NAME-VERSION-RELEASE.ARCH, and
 * its version has an epoch only if that is not 0. */
#pragma once

#include "types/package/tool.h"

/* The functions of a PackageProvider. */
int rpm_validate(Run *run, const Resource *resource);
int rpm_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages);
int rpm_version_fits(Run *run, const Step *step, const char *version, const char *wanted);

/* The version in the step's `source`. */
int rpm_source_version(Run *run, const Step *step, const char **ret_version);
/* What to install for the task's `source`. Fails if that is a file of another package or version. */
int rpm_source_target(Run *run, const PackageTask *task, const char **ret_target);
/* Removes the task's packages and no others, so it fails if another needs one. */
int rpm_erase(Run *run, const PackageTask *task);
/* The NAME of an installed package. */
Str rpm_base_name(const Package *package);
/* Compares two whole versions, in which a missing epoch is 0. */
int rpm_compare_whole(Run *run, const char *version, const char *other);
