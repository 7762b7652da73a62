/* What dpkg and apt know of packages. Nothing here changes the host. */
#pragma once

#include "types/package/provider.h"

/* `name` may end in ":ARCHITECTURE". With `or_provider`, an installed package that provides it will do. */
int dpkg_find(Run *run, const Step *step, const char *name, bool or_provider, Package *ret_package);
/* Whether `wanted` is a range, such as ">=1.2 <2", rather than one version. */
bool dpkg_is_range(const char *wanted);
/* 1 if the version is the wanted one, or in the wanted range. */
int dpkg_version_fits(Run *run, const Step *step, const char *version, const char *wanted);
/* The version in a .deb file. */
int dpkg_file_version(Run *run, const Step *step, const char *path, const char **ret_version);
/* The version that apt would install. */
int apt_candidate(Run *run, const Step *step, const char *name, const char **ret_version);
/* The highest version on offer in a range. */
int apt_best_version(Run *run, const Step *step, const char *name, const char *range,
                     const char **ret_version);
