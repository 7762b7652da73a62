/* Mount options, and the flags among them that the kernel shows. */
#pragma once

#include "types/mount/fstab.h"
#include "types/mount/mountinfo.h"

typedef enum MountFlag {
    FLAG_READ_ONLY = 1 << 0,
    FLAG_NOSUID = 1 << 1,
    FLAG_NODEV = 1 << 2,
    FLAG_NOEXEC = 1 << 3,
    FLAG_NOSYMFOLLOW = 1 << 4,
    FLAG_NODIRATIME = 1 << 5,
    FLAG_NOATIME = 1 << 6,
    FLAG_RELATIME = 1 << 7,
    FLAG_STRICTATIME = 1 << 8,
    FLAG_SYNC = 1 << 9,
    FLAG_LAZYTIME = 1 << 10,

    FLAGS_ATIME_MODE = FLAG_NOATIME | FLAG_RELATIME | FLAG_STRICTATIME, /* A mount has exactly one. */
    FLAGS_OWN = FLAG_SYNC - 1, /* Those that each mount of a file system has for itself. */
} MountFlag;

/* A flag in neither may be as it likes. */
typedef struct FlagWish {
    unsigned on, off;
    bool has_several_modes; /* Of atime, so none is in `on`: which one wins depends on mount(8). */
} FlagWish;

/* `words` are joined by commas. */
bool word_is_among(Str word, const char *words);
bool type_is_fuse(Str type);

/* Splits at the commas that are outside double quotes. */
StrList options_split(Run *run, Str options);
bool options_have(Run *run, Str options, const char *option);
/* The value of the last "name=value", without its quotes; or empty. */
Str options_value(Run *run, Str options, const char *name);
/* Whether any of them is for the file system itself, as "size=1m" is. */
bool options_reach_file_system(Run *run, Str options);
/* Those such as "shared" and "rslave". */
StrList options_of_propagation(Run *run, Str options);
/* What the options say of the flags. A later one wins. */
FlagWish options_flags(Run *run, Str options);

/* Whether it has "bind" or "rbind". */
bool entry_is_bind(Run *run, const FstabEntry *entry);
/* With FLAG_READ_ONLY if either the mount or its file system is. */
unsigned live_flags(Run *run, const LiveMount *live);
/* The options that ask for these flags. */
StrList flags_words(Run *run, FlagWish wish);
