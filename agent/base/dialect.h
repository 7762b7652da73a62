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
    /* StarlingX's package of it has `strict_variables = true` in its puppet.conf. */                        \
    ROW(STARLINGX_SETS_STRICT_VARIABLES,  1, 0, 0)                                                           \
    /* There is a `vendormoduledir`. */                                                                      \
    ROW(VENDOR_MODULES,                   0, 1, 1)                                                           \
    /* In YAML, commas may stand anywhere after an integer's first digit: `255,` is 255. */                  \
    ROW(YAML_LOOSE_COMMAS,                1, 0, 0)                                                           \
    /* The core has what only stdlib had, and a few more. lang/function_dialects.c lists them. */            \
    ROW(NEWER_FUNCTIONS,                  0, 1, 1)                                                           \
    /* Some core functions take more, as that file lists, and `+` joins Binaries. */                         \
    ROW(NEWER_SIGNATURES,                 0, 1, 1)                                                           \
    /* The data type Deferred exists, and the names of the newer data types are reserved. */                 \
    ROW(NEWER_DATA_TYPES,                 0, 1, 1)                                                           \
    /* filter() keeps an item only if its lambda gives `true` itself. */                                     \
    ROW(FILTER_NEEDS_TRUE,                1, 0, 0)                                                           \
    /* fqdn_rand() reads `$::fqdn`, and all its further arguments are the seed. */                           \
    ROW(FQDN_RAND_JOINS_SEEDS,            1, 0, 0)                                                           \
    /* digest() is MD5, not SHA-256. */                                                                      \
    ROW(DIGEST_IS_MD5,                    1, 0, 0)                                                           \
    /* min() and max() compare times as times, not as text. */                                               \
    ROW(EXTREMES_OF_TIMES,                0, 0, 1)                                                           \
    /* split() takes a Sensitive, and gives one. */                                                          \
    ROW(SPLITS_SENSITIVE,                 0, 0, 1)                                                           \
    /* The format `%c` takes a string of any length, and shows its first character. */                       \
    ROW(FIRST_CHARACTER_FORMAT,           0, 0, 1)                                                           \
    /* Two Sensitives are equal if what they hold is. */                                                     \
    ROW(SENSITIVE_EQUALITY,               0, 1, 1)                                                           \
    /* Its Ruby keeps the empty host of `puppet:///a`, and knows the port of `wss`. */                       \
    ROW(NEWER_URIS,                       0, 0, 1)                                                           \
    /* EPP prints what a Sensitive holds and gives a Sensitive, instead of printing a mask. */               \
    ROW(EPP_UNWRAPS_SENSITIVE,            0, 1, 1)                                                           \
    /* An EPP comment takes the blanks before it along, even with no `-`. */                                 \
    ROW(EPP_COMMENT_TRIMS,                1, 0, 0)                                                           \
    /* String() writes double quotes for `%#p`. */                                                           \
    ROW(FORCED_DOUBLE_QUOTES,             0, 1, 1)                                                           \
    /* A heredoc of the syntax `pp` is parsed. */                                                            \
    ROW(CHECKS_PP_HEREDOCS,               0, 1, 1)                                                           \
    /* `@class` and a statement at the top of a module's file are let pass, with a warning. */               \
    ROW(LAX_DEFINITIONS,                  1, 0, 0)                                                           \
    /* Inside a parameter or a legacy function's argument, Ruby sees undef as `:undef`. */                   \
    ROW(UNDEF_SYMBOL,                     1, 0, 0)                                                           \
    /* `$trusted` has `external`. */                                                                         \
    ROW(TRUSTED_EXTERNAL,                 0, 1, 1)                                                           \
    /* A catalog's JSON is of format 2: a resource has a `kind`, and tags are `__ptype`. */                  \
    ROW(CATALOG_FORMAT_2,                 0, 1, 1)                                                           \
    /* It tags what JSON lacks, and keys that are no strings, instead of making text of them. */             \
    ROW(RICH_CATALOGS,                    0, 0, 1)                                                           \
    /* Facts tell of cores and threads, of a disk's type and of each IPv6 address's scope. */                \
    ROW(FACTS_OF_FACTER_4,                0, 1, 1)                                                           \
    /* They tell of an interface's link. */                                                                  \
    ROW(FACTS_OF_LINKS,                   0, 0, 1)                                                           \
    /* An exec's `environment` can give a variable the empty value. */                                       \
    ROW(EMPTY_VARIABLES,                  0, 1, 1)                                                           \
    /* last_run_summary.yaml has an `application`, and others cannot read it. */                             \
    ROW(SUMMARY_OF_VERSION_7,             0, 1, 1)                                                           \
    /* `puppet resource` shows the provider. */                                                              \
    ROW(RESOURCE_SHOWS_PROVIDER,          0, 1, 1)                                                           \
    /* A group's `members` are managed. */                                                                   \
    ROW(GROUP_MEMBERS,                    0, 1, 1)                                                           \
    /* A package can have `ensure => held`. */                                                               \
    ROW(PACKAGE_ENSURE_HELD,              1, 0, 0)                                                           \
    /* A file's `backup` is the filebucket `puppet` unless it is set. */                                     \
    ROW(BACKS_UP_BY_DEFAULT,              1, 0, 0)                                                           \
    /* A static unit can be masked. */                                                                       \
    ROW(MASKS_STATIC_UNITS,               0, 1, 1)                                                           \
    /* A fact's command goes to the shell even if it has no shell syntax. */                                 \
    ROW(FACTER_ALWAYS_USES_SHELL,         1, 0, 0)                                                           \
    /* A host may have an `sshkey` of each type, and a title may be `NAME@TYPE`. */                          \
    ROW(HOST_KEY_PER_TYPE,                0, 1, 1)                                                           \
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
