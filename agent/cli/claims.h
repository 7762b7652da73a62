/* What `agent drift` and `agent why` share: the ledger's claims on files, as they are shown. */
#pragma once

#include "base/json.h"
#include "cli/command.h"
#include "state/files/ledger.h"

/* It fails if nothing was ever applied: "no drift" would then be a false report of health. */
int claims_open_ledger(Run *run, const Args *args, StateUse use, State **ret_state);

/* Masked, and fit for a terminal. */
const char *claims_clean(Run *run, const char *text);
/* NULL for empty text or zero, for json_pack's `o?`. */
json_t *claims_json_text(Run *run, const char *text);
json_t *claims_json_number(int64_t number);
json_t *claims_json(Run *run, const LedgerClaim *stored, const StrList *differences);
