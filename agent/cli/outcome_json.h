/* A run's outcome, for programs. */
#pragma once

#include "apply/outcome.h"
#include "base/json.h"

/* A new object: `message`, and where they are known `file`, `line`, `column` and `details`. Null for NULL. */
json_t *json_from_error(Run *run, const Error *error);
/* A new object, as `agent apply --json` prints it. */
json_t *json_from_outcome(Run *run, const Outcome *outcome, bool dry_run);
