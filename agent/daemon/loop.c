#include "daemon/loop.h"
#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#define NO_DEADLINE INT64_MAX

/* The events that have been used and not cancelled. */
static Event *events;

static void enlist(Event *event)
{
    if (event->listed)
        return;
    *event =
        (Event){event->callback, event->data, .listed = true, .deadline_ms = NO_DEADLINE, .next = events};
    events = event;
}

void loop_watch(Event *event, int fd, short poll_events)
{
    enlist(event);
    /* An event that is due stays so, or one that is renewed in every turn would never be called. */
    event->ready &= event->fd == fd && poll_events != 0;
    event->fd = fd;
    event->poll_events = poll_events;
}

void loop_after(Event *event, int64_t delay_ms)
{
    enlist(event);
    event->deadline_ms = delay_ms < 0 ? NO_DEADLINE : clock_monotonic_ms() + delay_ms;
    event->ready &= delay_ms == 0;
}

void loop_cancel(Event *event)
{
    for (Event **link = &events; *link; link = &(*link)->next) {
        if (*link == event) {
            *link = event->next;
            break;
        }
    }
    event->listed = false;
}

void loop_forget(void)
{
    while (events)
        loop_cancel(events);
}

static int wait_for_events(Run *run)
{
    AUTO_RUN Run scratch = {0};
    VEC(struct pollfd) watched = {0};
    int64_t deadline = NO_DEADLINE;
    for (const Event *event = events; event; event = event->next) {
        if (event->poll_events)
            vec_push(&scratch, &watched, (struct pollfd){event->fd, event->poll_events});
        deadline = MIN_OF(deadline, event->deadline_ms);
    }
    int64_t delay = deadline == NO_DEADLINE ? -1 : MAX_OF(deadline - clock_monotonic_ms(), 0);
    if (poll(watched.items, watched.count, (int)MIN_OF(delay, INT_MAX)) < 0 && errno != EINTR)
        return error_errno(run, errno, "cannot wait for events");

    int64_t now = clock_monotonic_ms();
    size_t index = 0;
    for (Event *event = events; event; event = event->next) {
        event->ready = event->deadline_ms <= now;
        if (event->poll_events && index < watched.count && watched.items[index++].revents)
            event->ready = true;
    }
    return 0;
}

static Event *first_ready(void)
{
    Event *event = events;
    while (event && !event->ready)
        event = event->next;
    return event;
}

int loop_turn(Run *run)
{
    TRY(wait_for_events(run));
    /* Found anew each time, since a callback may free any event. */
    for (Event *event; (event = first_ready());) {
        event->ready = false;
        if (event->deadline_ms <= clock_monotonic_ms())
            event->deadline_ms = NO_DEADLINE;
        AUTO_RUN Run call = {.log = run->log};
        if (event->callback(&call, event->data) < 0)
            log_error(&call, call.error);
    }
    return 0;
}
