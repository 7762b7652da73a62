/* The note that spares a large database its full check. seal.c says when it counts. Nothing here fails:
 * without a seal, the database is checked. */
#pragma once

#include "base/run.h"

/* What changes when a file is written or replaced. All 0 for one that is missing. */
typedef struct SealedFile {
    int64_t device, inode, size, modified_ns, changed_ns;
} SealedFile;

typedef struct Seal {
    char boot_id[40];
    int64_t checked_ms; /* When the last full check began, in the time since that boot. */
    SealedFile database, log;
} Seal;

/* How the database is now, as the seal of a check that begins now. */
Seal seal_look(const char *database);
/* After a full check that found nothing: seals the database, if it is still as `before` has it. */
void seal_set(const char *database, const Seal *before);
/* Whether only agents have written to the database since its last full check, and that is recent. */
bool seal_holds(const char *database, Seal *ret_seal);
/* After the agent's own write. `held` is what seal_holds gave just before that. */
void seal_renew(const char *database, const Seal *held);
