/* The Puppet that a run follows, and the one table of what differs among Puppet's versions. Code asks for a
 * behaviour by its name, and never compares versions. */
#pragma once

#include "base/macro.h"

/* To add a behaviour, add a row: its name, and whether 5.5, 7 and 8 have it. The Ruby helper asks for the
 * same name in lower case: `Agent.dialect?(:core_types_built_in)`. */
/* clang-format off */
#define BEHAVIOURS(ROW)                                                                                      \
    /*                                   5.5 7  8 */                                                         \
    /* `facter` prints a structure as JSON with bare keys, and a missing value as null. */                   \
    ROW(FACTER_PRINTS_JSON,               0, 1, 1)                                                           \
    /* In YAML, commas may stand anywhere after an integer's first digit: `255,` is 255. */                  \
    ROW(YAML_LOOSE_COMMAS,                1, 0, 0)                                                           \
    /* A catalog's JSON is of format 2: a resource has a `kind`, and tags are `__ptype`. */                  \
    ROW(CATALOG_FORMAT_2,                 0, 1, 1)                                                           \
    /* It tags what JSON lacks, and keys that are no strings, instead of making text of them. */             \
    ROW(RICH_CATALOGS,                    0, 0, 1)                                                           \
    /* Facts tell of cores and threads, of a disk's type and of each IPv6 address's scope. */                \
    ROW(FACTS_OF_FACTER_4,                0, 1, 1)                                                           \
    /* They tell of an interface's link. */                                                                  \
    ROW(FACTS_OF_LINKS,                   0, 0, 1)                                                           \
    /* Before it starts a service, systemd is made to reload if the unit's files have changed. */            \
    ROW(RELOADS_SYSTEMD,                  0, 1, 1)                                                           \
    /* augeas, cron, host, mount and the SSH key types need no module. */                                    \
    ROW(CORE_TYPES_BUILT_IN,              1, 0, 0)
/* clang-format on */

#define BEHAVIOUR_CONSTANT(name, ...) DIALECT_##name,
typedef enum Behaviour { BEHAVIOURS(BEHAVIOUR_CONSTANT) BEHAVIOUR_COUNT } Behaviour;

typedef struct Dialect {
    const char *name; /* As `puppet_version` gives it: "5.5". */
    const char *puppet,
        *facter; /* The releases that it is compared with. Modules choose their code by these. */
    bool has[BEHAVIOUR_COUNT];
} Dialect;

/* The one that holds where nothing says otherwise, and that state which names none was written under. */
const Dialect *dialect_default(void);
/* Fails unless `name` is one of the dialects. */
int dialect_find(Run *run, const char *name, const Dialect **ret_dialect);
/* That of the Puppet in a system's own packages, by the ID and VERSION_ID of its os-release. */
const Dialect *dialect_of_system(const char *id, const char *version_id);

/* The run's: that of the site which it opened last, or else the default. */
const Dialect *dialect_of(const Run *run);
bool dialect_has(const Run *run, Behaviour behaviour);

/* In capitals, as in the table. */
const char *dialect_behaviour_name(Behaviour behaviour);
/* A line for a digest of what a run depends on. It is empty for the default, so that stored digests hold. */
const char *dialect_mark(Run *run, const Dialect *dialect);
