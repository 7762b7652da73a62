/* The supervisor's event loop. With nothing to do and no timer set, it never wakes. */
#pragma once

#include "base/run.h"

/* It gets a run of its own, which is freed after it. A failure is logged. */
typedef int LoopCallback(Run *run, void *data);

/* A descriptor, a deadline or both. The owner fills in the first two fields of a zeroed one, and keeps it at
 * one address until loop_cancel. A callback may change or cancel any event, and free it. */
typedef struct Event {
    LoopCallback *callback;
    void *data;

    bool listed, ready;
    int fd;
    short poll_events;
    int64_t deadline_ms;
    struct Event *next;
} Event;

/* Calls back whenever `fd` is ready for these events of poll(), such as POLLIN. With 0 it stops watching. */
void loop_watch(Event *event, int fd, short poll_events);
/* Calls back once, after the delay. It replaces an earlier deadline, which a negative delay only removes. */
void loop_after(Event *event, int64_t delay_ms);
/* Ends both. Call it before closing the descriptor. */
void loop_cancel(Event *event);
/* For a forked process, whose parent's events are not its own. */
void loop_forget(void);

/* For the supervisor: waits, then makes the callbacks that are due. Their runs write to the log of `run`. */
int loop_turn(Run *run);
