/* What StarlingX's manifests leave beside platform.conf, to say how far the host is configured. */
#pragma once

#include "config/config.h"
#include "state/db.h"

const char *platform_file(Run *run, const Config *config, const char *name);

/* The last uuid that asked for a reboot and that a boot's manifest has marked as applied; or NULL. */
const char *platform_marked_boot(Run *run, const Config *config);

typedef enum AppliedKind {
    APPLIED_NOTHING,
    APPLIED_PLAIN,       /* The uuid asks for no reboot. */
    APPLIED_BEFORE_BOOT, /* It asks for one, and the host has not had it. */
    APPLIED_BY_BOOT,
    APPLIED_BY_BOOT_AND_MARKED, /* The boot's manifest says so itself, as it does from StarlingX 12.0. */
} AppliedKind;

typedef struct AppliedConfig {
    AppliedKind kind;
    const char *uuid; /* NULL with APPLIED_NOTHING */
} AppliedConfig;

/* The config that the last whole manifest left on disk. Notes in the state when it first saw one that asks
 * for a reboot. */
int platform_applied_config(Run *run, State *state, AppliedConfig *ret_applied);
