/* Where the texts of receipts.h are kept. That is the state, but for a rehearsal, which has a copy in memory.
 * Another run without a state finds none. */
#pragma once

#include "state/db.h"
#include "types/type.h"

/* Before a rehearsal enters its view: copies what the host's runs have stored. */
void receipt_store_copy(Run *run, const Config *config);

/* Empty if there is none. `state` may be NULL. */
int receipt_store_get(Run *run, State *state, const char *name, const char **ret_text);
int receipt_store_set(Run *run, State *state, const Host *host, const char *name, const char *text,
                      Durability durability);

/* Gives the step the claims that it had when it last succeeded, in the order in which it made them. */
int receipt_store_get_claims(Run *run, State *state, Step *step);
/* For a rehearsal. Any other run has them put in the ledger. */
void receipt_store_set_claims(Run *run, const Step *step);
