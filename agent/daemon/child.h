/* An unprivileged program that the supervisor starts, talks to, and starts again when it dies. ipc/confine.h
 * is the program's side. Believe nothing that it says. */
#pragma once

#include "config/config.h"
#include "ipc/channel.h"

#define CHILD_DEFAULT_USER "manifest-agent"

typedef struct Child Child;

typedef struct ChildKind {
    const char *program; /* Beside the agent's executable: "agent-listener". */
    /* The program has started: the first time, or anew, knowing nothing. Send what it needs. */
    int (*started)(Run *run, Child *child, void *data);
    /* A message from it. A failure is a breach of the protocol: the program is killed and started again. */
    int (*received)(Run *run, Child *child, const json_t *message, void *data);
    /* It has died, and will be started again, after a pause if that keeps happening. Or NULL. */
    void (*lost)(Run *run, void *data);
} ChildKind;

/* Starts it, to run as listener.user. `started` is called from the loop, once the program is confined. */
int child_start(Run *run, const Config *config, const ChildKind *kind, void *data, Child **ret_child);
/* Kills it and frees `child`, which may be NULL. Not from within its own callbacks. */
void child_stop(Child *child);

/* Kills one that does not answer. It is lost, and started again, as if it had died. */
void child_restart(Child *child);

/* Between `started` and `lost`. */
bool child_is_up(const Child *child);
/* A message for a child that is down is dropped: `started` is the time to send again what is unanswered.
 * A child that lets CHANNEL_BACKLOG_SIZE_MAX pile up is killed. */
void child_send(Run *run, Child *child, const json_t *message);
void child_send_line(Run *run, Child *child, Str line);

/* A wait status in words: "exited with status 1". */
const char *child_status_text(Run *run, int status);
