/* SIGTERM, SIGHUP and SIGINT let the current step end. A second SIGINT ends the process at once. */
#pragma once

void interrupt_catch(void);
/* The signal's name, if one has come; else NULL. */
const char *interrupt_received(void);
