/* Puts systemctl's questions to systemd itself, which saves starting a process for each. Nothing is cached.
 *
 * Each function gives false if systemctl must be asked after all, and then sets no error. */
#pragma once

#include "types/type.h"

#define MANAGER_SOCKET "/run/systemd/private"

/* A descriptor, or -1 if this process cannot reach systemd there. */
int manager_connect(void);
/* While this is on, manager_read_file_state uses the connection of the question before it. Turn it off before
 * anything that may take long, since nothing reads that connection meanwhile. */
void manager_share_connection(bool is_on);

/* What `systemctl show --property=NAMES` prints, as a Str under each name. Commas separate the names. */
bool manager_read_properties(Run *run, const Step *step, const char *unit, const char *names,
                             Map *ret_properties);
/* What `systemctl is-active` prints. */
bool manager_read_active_state(Run *run, const Step *step, const char *unit, Str *ret_state);
/* What `systemctl is-enabled` prints. */
bool manager_read_file_state(Run *run, const Step *step, const char *unit, Str *ret_state);
