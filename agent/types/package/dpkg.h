/* What dpkg knows: its database, the content of a .deb file, and how versions compare. Nothing here changes
 * the host. */
#pragma once

#include "sys/dpkg_query.h"
#include "types/package/provider.h"

/* A package under a name: its own, or one that it provides. */
typedef struct DpkgEntry {
    Package package;
    Str name, architecture;
    bool serves_all_architectures; /* "Multi-Arch: foreign". */
} DpkgEntry;

typedef VEC(DpkgEntry) DpkgEntries;

/* What the database has under a name, of all architectures. */
int dpkg_look_up(Run *run, const Step *step, Str name, DpkgEntries *ret_entries);
/* The packages whose own names match a shell pattern. */
int dpkg_match(Run *run, const Step *step, const char *pattern, DpkgEntries *ret_entries);
/* The broken and unfinished packages, but for those that are on hold or on their way out. */
int dpkg_find_incomplete(Run *run, const Step *step, DpkgEntries *ret_entries);
/* The package in a file, and then the names that it provides. */
int dpkg_read_file(Run *run, const Step *step, const char *path, DpkgEntries *ret_entries);
/* 1 if it is the host's architecture, under any of its names. */
int dpkg_is_native(Run *run, const Step *step, Str architecture);
/* 1 if the entry is of that architecture. "any" is each, and "native", "all" and the host's are the same. */
int dpkg_is_of(Run *run, const Step *step, const DpkgEntry *entry, Str architecture);

/* Whether `wanted` is one version, rather than a pattern such as "1.2*" or a range such as ">=1.2 <2". */
bool dpkg_is_one_version(const char *wanted);
int dpkg_version_fits(Run *run, const Step *step, const char *version, const char *wanted);
/* 1 if `a` is the higher version. */
int dpkg_is_higher(Run *run, const Step *step, const char *a, const char *b);
