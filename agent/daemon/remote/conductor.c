#include "daemon/remote/conductor.h"
#include "base/clock.h"
#include "base/log.h"
#include "state/requests/outbox.h"
#include "wire/field.h"

#include <string.h>

#define LOOK_INTERVAL_MS 1000
/* Between tries while there is no conductor. */
#define PAUSE_MS_MAX 5000
/* How long a report waits for the answer to the one before it. */
#define TURN_MS 3000

int conductor_queue(Run *run, Conductor *conductor, json_t *call, json_t *cause)
{
    json_object_update(call, cause);
    return outbox_add(run, supervisor_state(conductor->supervisor), conductor->transport, call);
}

static int look(Run *run, void *conductor)
{
    return conductor_send(run, conductor);
}

void conductor_reset(Conductor *conductor)
{
    loop_cancel(&conductor->timer);
    conductor->timer = (Event){look, conductor};
    conductor->pause_ms = 0;
    conductor->sent = 0;
}

static int send_letter(Run *run, Conductor *conductor, const Letter *letter)
{
    json_t *report;
    TRY(wire_parse_object(run, letter->text, &report));
    json_object_set_new(report, "number", json_integer(letter->number));
    link_send(run, conductor->link, "report", json_incref(report));
    conductor->sent = letter->number;
    conductor->last_sent_ms = clock_monotonic_ms();
    return 0;
}

int conductor_send(Run *run, Conductor *conductor)
{
    State *state = supervisor_state(conductor->supervisor);
    if (!link_is_open(conductor->link))
        return 0;
    loop_after(&conductor->timer, LOOK_INTERVAL_MS);

    Letter letter;
    int found = outbox_next(run, state, conductor->transport, 0, &letter);
    TRY(found);
    if (!found) {
        conductor_reset(conductor);
        return 0;
    }
    int64_t now = clock_monotonic_ms();
    int64_t patience_ms = supervisor_config(conductor->supervisor)->sysinv.resend_seconds * 1000;
    if (conductor->sent >= letter.number && now - conductor->oldest_sent_ms >= patience_ms) {
        supervisor_set_waiting(conductor->supervisor, conductor->subject, "it has not answered a report");
        conductor->sent = 0;
    }
    if (conductor->sent < letter.number) {
        conductor->oldest_sent_ms = now;
        return send_letter(run, conductor, &letter);
    }
    if (now - conductor->last_sent_ms < TURN_MS)
        return 0;
    found = outbox_next(run, state, conductor->transport, conductor->sent, &letter);
    return found > 0 ? send_letter(run, conductor, &letter) : found;
}

int conductor_take_message(Run *run, Conductor *conductor, const json_t *message)
{
    State *state = supervisor_state(conductor->supervisor);
    if (strcmp(channel_type(message), "undelivered") == 0) {
        supervisor_set_waiting(conductor->supervisor, conductor->subject, field_text(message, "reason"));
        conductor->sent = 0;
        conductor->pause_ms = MIN_OF(conductor->pause_ms + LOOK_INTERVAL_MS / 2, PAUSE_MS_MAX);
        loop_after(&conductor->timer, conductor->pause_ms);
        return 0;
    }

    Letter oldest;
    int found = outbox_next(run, state, conductor->transport, 0, &oldest);
    if (found <= 0 || oldest.number != field_integer(message, "number"))
        return found < 0 ? -1 : 0;
    const char *failure = field_text_or_null(message, "failure");
    if (failure)
        log_warning(run, "the conductor took a report, and failed on it: %s", failure);
    TRY(outbox_remove(run, state, conductor->transport, oldest.number));
    supervisor_set_waiting(conductor->supervisor, conductor->subject, NULL);
    conductor->oldest_sent_ms = clock_monotonic_ms();
    return conductor_send(run, conductor);
}
