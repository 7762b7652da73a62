/* What the caller, who stays on the host, and the view tell each other over a socket. */
#pragma once

#include "base/str.h"

typedef enum Cue {
    CUE_NONE, /* The other side has gone. */
    CUE_MAP_ACCOUNTS,
    CUE_LIST_SERVICES,
    CUE_LIST_PORTS,
    CUE_GO,     /* The answer to those three. Its text is the list, if one was asked for. */
    CUE_REPORT, /* Its status and text are what `report` gave. */
    CUE_ERROR,  /* Its text is the message. */
} Cue;

typedef struct CueMessage {
    Cue cue;
    int status;
    Str text; /* Its bytes follow the struct on the socket. */
} CueMessage;

int cue_tell(Run *run, int socket, CueMessage message);
CueMessage cue_hear(Run *run, int socket);
/* For the view: tells a cue, and waits for CUE_GO. ret_answer may be NULL. */
int cue_ask(Run *run, int socket, Cue cue, Str *ret_answer);
