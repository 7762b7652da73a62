/* How the commands that ask after an agent find it: the system's, unless --config or --user says otherwise.
 */
#pragma once

#include "base/json.h"
#include "cli/command.h"
#include "state/db.h"

#define ASKING_TIMEOUT_MS 60000

/* --user. */
extern const Option asking_options[];

int asking_config(Run *run, const Args *args, const Config **ret_config);
/* Its database, which must exist. */
int asking_state(Run *run, const Config *config, StateUse use, State **ret_state);
/* From the daemon; or from the database if no daemon is running. With neither it fails. */
int asking_status(Run *run, const Config *config, json_t **ret_status);
/* A member's text, safe to print; `absent` for null. */
const char *asking_text(Run *run, const json_t *object, const char *name, const char *absent);
