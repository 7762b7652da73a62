/* A forked copy of the supervisor for one piece of work, so that a crash, a leak or a wait ends with it. */
#pragma once

#include "daemon/loop.h"
#include "state/db.h"

#include <sys/types.h>

/* The owner sets `ended`, whose callback calls task_reap. */
typedef struct Task {
    pid_t pid; /* 0 if it is not running. */
    int process_fd, lifeline_fd;
    Event ended;
} Task;

/* It runs in the new process, with a new run that has the caller's log, and gives the exit status. */
typedef int TaskBody(Run *run, void *data);

/* The process has no descriptor of ours but 0 to 2 and `kept_fd` (or -1), and gets SIGTERM if we die.
 * `state` is NULL if it is not open yet, or if the task does not use it. */
int task_start(Run *run, Task *task, State *state, int kept_fd, TaskBody *body, void *data);
/* Gives it patience_ms to end, then kills it. Returns its wait status, which is 0 for one that was
 * started before a handover. */
int task_reap(Task *task, int64_t patience_ms);
