/* What a step holds of one file once it has succeeded, and how to tell whether the file is still so. */
#pragma once

#include "sys/hosts.h"
#include "sys/ini.h"
#include "sys/writer.h"
#include "yaml/edit/key.h"

typedef enum ClaimAspect {
    CLAIM_KIND = 1 << 0, /* Without it, anything but absence will do. */
    CLAIM_OWNER = 1 << 1,
    CLAIM_GROUP = 1 << 2,
    CLAIM_MODE = 1 << 3,
    /* At most one of these, which say what the digest is of. */
    CLAIM_CONTENT = 1 << 4, /* All of a file, or the target of a link. */
    CLAIM_LINE = 1 << 5,    /* Whether one line is there. */
    CLAIM_SETTING = 1 << 6, /* The values of one INI key. */
    CLAIM_HOST = 1 << 9,    /* Whether an entry of a hosts file is there, and is the one that counts. */
    CLAIM_KEY = 1 << 10, /* What one key of a YAML or JSON file means. A release without it finds no drift. */
    CLAIM_DIGESTS = CLAIM_CONTENT | CLAIM_LINE | CLAIM_SETTING | CLAIM_HOST | CLAIM_KEY,
    CLAIM_OPTIONAL = 1 << 7,    /* It may be absent. */
    CLAIM_SECRET_PATH = 1 << 8, /* Its path holds a secret. See claim_hide_path. */
} ClaimAspect;

/* It holds no content, only digests, so that no secret is stored. */
typedef struct Claim {
    const char *path;      /* As the step names it. */
    const char *real_path; /* With links resolved. */
    unsigned path_flags;
    unsigned aspects;
    FileKind kind;
    FileMeta meta;
    Str selector; /* Which line or setting; empty for a whole file. */
    Digest digest;
} Claim;

/* These give a claim on a part of a file its aspects, selector and digest. `text` is the file as it should
 * be. */
void claim_select_line(Run *run, Claim *claim, Str line, bool present);
/* `line` is empty for an entry that is absent. */
void claim_select_host(Run *run, Claim *claim, Str name, HostsFamily family, Str line);
void claim_select_setting(Run *run, Claim *claim, const IniSyntax *syntax, Str section, Str key, Str text);
/* `value` is NULL for a key that is absent. */
void claim_select_key(Run *run, Claim *claim, const DataKey *key, const Value *value);

/* If its path holds a secret, makes all of the path a secret of `run`, which does not know the site's. */
void claim_hide_path(Run *run, const Claim *claim);

/* The same claim, with the values that the file has now. */
int claim_observe(Run *run, const Claim *claim, Claim *ret_observed);
/* How much of the file that would read; 0 if it cannot be examined. */
uint64_t claim_size_to_read(const Claim *claim);
/* Whether the claim holds. A file that cannot be examined does not. */
bool claim_holds(Run *run, const Claim *claim);

/* For many claims, with those on one file in a row. Each looks at the file, which is read and searched anew
 * only if it may have changed. Zeroed is ready, and it is always used with the same run. */
typedef struct ClaimReader {
    struct ClaimedFile *file;
} ClaimReader;

int claim_observe_with(Run *run, ClaimReader *reader, const Claim *claim, Claim *ret_observed);
bool claim_holds_with(Run *run, ClaimReader *reader, const Claim *claim);

/* In words, such as "mode is 0666, not 0644". None if the claim holds. */
StrList claim_differences(Run *run, const Claim *claim, const Claim *observed);
