/* The lines of fstab(5), and of the kernel's list of mounts. */
#pragma once

#include "base/run.h"

#define FSTAB_PATH "/etc/fstab"
#define FSTAB_KERNEL_PATH "/proc/self/mounts"
#define FSTAB_SIZE_MAX (64 * MIB)

typedef enum FstabField {
    FSTAB_DEVICE,
    FSTAB_NAME,
    FSTAB_TYPE,
    FSTAB_OPTIONS,
    FSTAB_DUMP,
    FSTAB_PASS,
    FSTAB_FIELDS
} FstabField;

/* Fields are unescaped, and the name has no last slash. */
typedef struct FstabEntry {
    Str fields[FSTAB_FIELDS];
    Str rest; /* What follows them, such as a comment. */
} FstabEntry;

typedef VEC(FstabEntry) FstabEntryList;

int fstab_read(Run *run, const char *path, FstabEntryList *ret_entries);
/* False for a comment, or a line without both a device and a name. Missing fields get their defaults. */
bool fstab_parse(Run *run, Str line, FstabEntry *ret_entry);
Str fstab_format(Run *run, const FstabEntry *entry);
/* Reads each backslash with three octal digits, such as "\040", as that byte. Any other backslash stays. */
Str fstab_unescape(Run *run, Str text);
/* A declared mount point unescaped and normalized. */
Str fstab_canonical_name(Run *run, Str name);
