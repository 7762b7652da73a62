/* The managed files: each step's claims, the data that its class read, and the run that last changed each. */
#pragma once

#include "state/files/claim.h"
#include "state/requests/history.h"

typedef struct LedgerClaim {
    int64_t id;
    Claim claim;
    const char *class_name;
    /* Tells apart what has one name: for the class `main`, the manifest. Else empty. */
    const char *scope;
    const char *step; /* As Step.path. */
    const char *label;
    const char *file; /* Where the step is written; empty if nowhere. */
    int64_t line;
} LedgerClaim;

typedef VEC(LedgerClaim) LedgerClaims;

typedef struct LedgerRead {
    const char *key, *file;
    int64_t line;
} LedgerRead;

typedef VEC(LedgerRead) LedgerReads;

/* What one run knows of a class. */
typedef struct LedgerClass {
    const char *name, *scope;
    /* All of its steps succeeded, so what it no longer claims is dropped. Otherwise only the claims of
     * `steps` are. */
    bool whole;
    TextList steps;
    LedgerClaims claims;
    LedgerReads reads;
} LedgerClass;

typedef struct LastChange {
    int64_t run, request, time_ms; /* The request is 0 for a manual run. */
    RunKind kind;                  /* A rollback is also one that a failed run made of itself. */
    const char *config_uuid, *step;
} LastChange;

/* Every change joins the caller's transaction. */

/* 1 if the class may have given up a path, which calls for ledger_sweep; or 0. */
int ledger_store_class(Run *run, State *state, const LedgerClass *class);
/* Makes the claim hold of the file as it was observed. */
int ledger_rebase(Run *run, State *state, const LedgerClaim *stored, const Claim *observed);
int ledger_note_change(Run *run, State *state, const char *real_path, const LastChange *change);
/* Drops the last changes of files that nothing claims any more. It reads the whole ledger. */
int ledger_sweep(Run *run, State *state);
/* Drops the claims of the class with this name, or those on this path. The number of them, or -1. */
int ledger_forget(Run *run, State *state, const char *class_or_path);
/* Drops the claims on all that was below a directory. */
int ledger_forget_below(Run *run, State *state, const char *real_path);

/* 1 if there are no more claims than this, or 0. */
int ledger_has_at_most(Run *run, State *state, int64_t count);
/* By path, and of one path the latest last. */
int ledger_all_claims(Run *run, State *state, LedgerClaims *ret_claims);
int ledger_claims_on(Run *run, State *state, const char *real_path, LedgerClaims *ret_claims);
/* Those that name the path, or end at it; the latest first. */
int ledger_claims_naming(Run *run, State *state, const char *path, const char *real_path,
                         LedgerClaims *ret_claims);
int ledger_reads(Run *run, State *state, const LedgerClaim *claim, LedgerReads *ret_reads);
/* 1, or 0 if no run has changed it. */
int ledger_last_change(Run *run, State *state, const char *real_path, LastChange *ret_change);

/* The last run whose changes are all in the ledger. A later one that has a journal is running, or was killed.
 */
int ledger_get_run(Run *run, State *state, int64_t *ret_number);
int ledger_set_run(Run *run, State *state, int64_t number);
