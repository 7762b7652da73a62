/* The ways to manage a package. need.c decides what must be done, transaction.c in which order, and a
 * provider knows its tools. A provider ends with REGISTER(package_providers, its_provider). */
#pragma once

#include "types/command.h"

/* From the least to the most that is on the host. */
typedef enum PackageState {
    PACKAGE_PURGED,     /* Nothing of it is there. */
    PACKAGE_ABSENT,     /* Only its configuration is left. */
    PACKAGE_BROKEN,     /* Some of its files are there. It must be installed again, or removed. */
    PACKAGE_UNFINISHED, /* All its files are there, and some of its set-up is still to do. */
    PACKAGE_INSTALLED,
} PackageState;

typedef struct Package {
    const char *name; /* Its own, as the tools take it. */
    PackageState state;
    const char *condition; /* If it is broken or unfinished, the provider's word for that. */
    const char *version;   /* Unless it is purged. */
    bool held;
    bool is_substitute;           /* It does not have the declared name, but provides it. */
    const char *provided_version; /* The version at which it does; or NULL. */
} Package;

typedef VEC(Package) PackageList;

typedef enum PackageAction {
    PACKAGE_KEEP,
    PACKAGE_INSTALL, /* Also to change its version. */
    PACKAGE_REMOVE,
    PACKAGE_PURGE,
} PackageAction;

/* What one step asks of a provider. */
typedef struct PackageTask {
    const Step *step;
    PackageAction action;
    PackageList packages; /* All that are to go, or else the one that stands for the name. Never empty. */
    const char *wanted;   /* A version, pattern or range; or NULL for the one that the provider prefers. */
    /* Set by `prepare`, for an installation. */
    const char *target; /* What its tool is given. */
    bool is_from_file;
    bool is_doubtful; /* It is expected to fail, and worth trying only alone. */
} PackageTask;

typedef VEC(PackageTask *) PackageTaskList;

/* Each function finds its options in the step's resource, and what it gives lives in the run. */
typedef struct PackageProvider {
    const char *name;
    const char *forbidden_in_name; /* Characters to which its tools would give a meaning. */
    /* Or NULL. The names that its main tool may have, separated by spaces. */
    const char *programs;
    bool takes_command; /* The attribute `command` names that tool. */
    /* Or NULL. Before any change: refuses what else its tools would misread. */
    int (*validate)(Run *run, const Resource *resource);

    /* These change nothing. */

    /* The packages that the step's name stands for, and at least one: an unknown one is PACKAGE_PURGED. */
    int (*find)(Run *run, const Step *step, bool for_removal, PackageList *ret_packages);
    /* The version that `latest` stands for. Fails if none is on offer. */
    int (*latest)(Run *run, const Step *step, const Package *package, const char **ret_version);
    /* 1 if the version is the wanted one, or fits the wanted pattern or range; else 0, or -1. */
    int (*version_fits)(Run *run, const Step *step, const char *version, const char *wanted);
    /* Whether one command can serve both. If it is NULL, steps share no transaction. */
    bool (*options_agree)(Run *run, const Resource *a, const Resource *b);
    /* Returns once nothing else is changing packages. NULL if `find` never gives a `condition`. */
    int (*wait)(Run *run, const Step *step);
    /* Or NULL. Whether the step's options say that a held package may be changed. */
    bool (*overrides_hold)(Run *run, const Resource *resource);

    /* These change the host. */

    /* Or NULL. Waits until nothing else is changing packages, and makes the tools usable after a crash. */
    int (*begin)(Run *run, const Step *step);
    /* Or NULL. Gives the step's answers to the questions that its package will ask. */
    int (*load_answers)(Run *run, const Step *step);
    /* Completes the set-up of every unfinished package. NULL if `find` never gives one. */
    int (*finish)(Run *run, const Step *step);
    /* Or NULL. Called before a hold is lifted, so that a refusal leaves the hold in place. */
    int (*prepare)(Run *run, PackageTask *task);
    /* Carries out prepared tasks whose options agree. No purge comes before an installation. */
    int (*carry_out)(Run *run, const PackageTaskList *tasks);
    /* Or NULL. 1 if `carry_out` would get as far as changing packages, else 0. It changes none. */
    int (*try_out)(Run *run, const PackageTaskList *tasks);
    /* NULL if it has no holds: then `mark` has no effect, and `find` must never say `held`. */
    int (*set_hold)(Run *run, const Step *step, const Package *package, bool hold);
} PackageProvider;

/* The defaults: the first whose packages the host is made of. */
extern const PackageProvider apt_provider, dnf_provider, yum_provider;

/* The resource's. Validation refuses a name that is not among package_provider_names. */
const PackageProvider *package_provider(Run *run, const Resource *resource);
/* Separated by spaces. */
const char *package_provider_names(Run *run);
/* What providers have read of the host, each under a name of its own. */
Map *package_cache(Run *run, const Step *step);
/* Drops all of it, after a command that may have changed packages: one provider's may bring another's. */
void package_forget(Run *run, const Step *step);
/* Adds the words of an attribute such as `install_options`: strings, and maps that give KEY=VALUE. */
int package_add_options(Run *run, const Resource *resource, const char *name, TextList *argv);
