/* The ways to manage a package. package.c decides what must be done, and a provider knows its tools. A
 * provider is one file, which ends with REGISTER(package_providers, its_provider). */
#pragma once

#include "types/command.h"

typedef enum PackageState {
    PACKAGE_PURGED, /* Nothing of it is there. */
    PACKAGE_ABSENT, /* Only its configuration is left, or it is half installed. */
    PACKAGE_INSTALLED,
} PackageState;

typedef struct Package {
    const char *name;
    PackageState state;
    const char *version; /* If it is installed. */
    bool held;
    bool broken; /* It must be installed again. */
} Package;

/* Each function finds its options in step->resource, and what it gives lives in the run. */
typedef struct PackageProvider {
    const char *name;
    const char *database;          /* For messages, who keeps the record of what is installed: "dpkg". */
    const char *forbidden_in_name; /* Characters to which its tools would give a meaning. */
    /* Or NULL. Before any change: refuses what else its tools would misread. */
    int (*validate)(Run *run, const Resource *resource);

    /* These four change nothing. A package that it does not know is PACKAGE_PURGED, and no failure. */
    int (*find)(Run *run, const Step *step, Package *ret_package);
    /* The version that `latest` stands for. Fails if none is on offer. */
    int (*latest)(Run *run, const Step *step, const Package *package, const char **ret_version);
    /* 1 if the version is the wanted one, or in the wanted range; else 0, or -1. */
    int (*version_fits)(Run *run, const Step *step, const char *version, const char *wanted);
    /* `wanted` is a version or a range, or NULL for the latest. It is asked before a hold is lifted, so that
     * a refusal leaves the hold in place. */
    int (*install_command)(Run *run, const Step *step, const Package *package, const char *wanted,
                           Command *ret_command);

    /* These change the host, each command through package_run. */

    /* Or NULL. Called before an installation or a removal. */
    int (*prepare)(Run *run, const Step *step);
    /* Or NULL. Called after an installation that succeeded. */
    int (*finish_install)(Run *run, const Step *step, const Package *package);
    int (*uninstall)(Run *run, const Step *step, const Package *package, bool purge);
    /* NULL if it has no holds: then `mark` is refused, and `find` must never say `held`. */
    int (*set_hold)(Run *run, const Step *step, const Package *package, bool hold);
} PackageProvider;

/* The default. */
extern const PackageProvider apt_provider;

/* What providers have read of the host, each under a name of its own. package_run drops all of it, since one
 * provider's package may bring another's. */
Map *package_cache(Run *run, const Step *step);
/* Runs a command that may change packages. Anything but exit code 0 is an error. */
int package_run(Run *run, const Step *step, const Command *command);
/* Adds the words of an attribute such as `install_options`: strings, and maps that give KEY=VALUE. */
int package_add_options(Run *run, const Resource *resource, const char *name, TextList *argv);
