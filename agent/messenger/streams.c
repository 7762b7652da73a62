/* The fleet's transport: RabbitMQ streams, which keep their records when they are read.
 *
 * AMQP cannot ask where a stream ends, and a reader must know when it has seen all: a withdrawal may be the
 * very last record. So each stream is first probed. A consumer from "last" gets the final chunk in one piece,
 * before the answer to its cancellation. An empty stream would give nothing, and gets an empty record.
 *
 * That record goes aside, because a stream also seems empty just when it has a new leader. RabbitMQ then
 * sends what is unconfirmed again, under its number on the channel and not that in the stream. If the first
 * is higher, later records are taken for duplicates: they are confirmed, and dropped. */
#include "base/clock.h"
#include "base/utf8.h"
#include "messenger/broker.h"
#include "messenger/messenger.h"
#include "wire/field.h"
#include "wire/fleet_request.h"
#include "wire/link.h"

#include <string.h>

#define CONTENT_TYPE "text/plain"
#define PROBE_PREFIX "probe:"
#define PROBE_PREFETCH UINT16_MAX
#define READ_PREFETCH 256
#define EMPTY_AFTER_MS 300
/* A stream that takes longer to answer has lost its node, or is still being recovered. */
#define STUCK_AFTER_MS 30000
#define WATCH_INTERVAL_MS 100
/* From "last" so many records are read, since the very last may be an empty one. */
#define LAST_RECORDS 2
#define LATEST_SIZE (4 * MIB)
#define LATEST_SEGMENT_SIZE (512 * KIB)
#define SEGMENT_SIZE (8 * MIB)

typedef enum Phase { UNREAD, DECLARING, STARTING_PROBE, PROBING, ENDING_PROBE, READING, REWINDING } Phase;

typedef struct Stream {
    const char *name;
    Phase phase;
    bool may_be_empty;
    bool from_last;
    int64_t resume_offset; /* Of the last record that the agent has, or -1. */
    const char *resume_digest;
    bool renewed;
    int64_t end; /* The offset of the last record that the probe saw. */
    bool caught_up;
} Stream;

static struct {
    Run run;             /* As long as the connection. */
    Map streams;         /* Those declared, by name. */
    size_t unready;      /* How many are followed and not caught up. */
    json_t *unconfirmed; /* From a publication's number, as text, to the agent's id for it. */
    uint64_t published;
    int64_t confirmed_ms; /* When nothing was last known to be overdue. */
    int64_t progress_ms;  /* When a stream that is not caught up last took a step. */
    int64_t watched_ms;
} self;

static void enter(Stream *stream, Phase phase)
{
    stream->phase = phase;
    if (!stream->caught_up)
        self.progress_ms = clock_monotonic_ms();
}

int streams_declare(Run *run, const char *name, const char *keep)
{
    bool latest_only = strcmp(keep, KEEP_LATEST) == 0;
    amqp_table_entry_t arguments[3] = {
        broker_text_argument("x-queue-type", "stream"),
        broker_number_argument("x-stream-max-segment-size-bytes",
                               latest_only ? LATEST_SEGMENT_SIZE : SEGMENT_SIZE),
        latest_only
            ? broker_number_argument("x-max-length-bytes", LATEST_SIZE)
            : broker_text_argument("x-max-age", text_format(run, "%dD", FLEET_REQUEST_LIFETIME_DAYS_MAX + 1)),
    };
    int count = (int)COUNT_OF(arguments) - (strcmp(keep, KEEP_FOREVER) == 0);
    return broker_send(run, AMQP_QUEUE_DECLARE_METHOD,
                       &(amqp_queue_declare_t){.queue = amqp_cstring_bytes(name),
                                               .durable = true,
                                               .arguments = {count, arguments}});
}

static int declare(Run *run, const json_t *message, bool again, Stream **ret_stream)
{
    const char *name = field_text(message, "stream"), *keep = field_text(message, "keep");
    Stream *stream = map_get(&self.streams, str_from(name));
    if (stream && !again) {
        *ret_stream = stream;
        return 0;
    }
    if (!stream) {
        stream = NEW(&self.run, Stream);
        stream->name = str_c(&self.run, str_from(name));
        map_set(&self.run, &self.streams, str_from(stream->name), stream);
    }
    *ret_stream = stream;
    return streams_declare(run, name, keep);
}

static int append(Run *run, const Stream *stream, Str body, json_t *id)
{
    self.published++;
    if (!json_object_size(self.unconfirmed))
        self.confirmed_ms = clock_monotonic_ms();
    json_object_set(self.unconfirmed, text_format(run, "%ju", (uintmax_t)self.published), id);
    return broker_publish(run, "", stream->name, true, CONTENT_TYPE, body);
}

static int obey(Run *run, const json_t *message)
{
    Stream *stream;
    bool follows = strcmp(field_text(message, "type"), "follow") == 0;
    TRY(declare(run, message, follows, &stream));
    if (!follows)
        return append(run, stream, json_str(json_object_get(message, "body")),
                      json_object_get(message, "id"));

    const json_t *from = json_object_get(message, "from");
    stream->from_last = str_is(json_str(from), "last");
    stream->resume_offset = json_is_object(from) ? field_integer(from, "offset") : -1;
    stream->resume_digest = str_c(&self.run, str_from(field_text(from, "digest")));
    self.unready++;
    enter(stream, DECLARING);
    return 0;
}

static const char *probe_name(Run *run, const Stream *stream)
{
    return text_format(run, PROBE_PREFIX "%s", stream->name);
}

static Stream *stream_of_consumer(Str consumer)
{
    bool is_probe = str_starts_with(consumer, STR(PROBE_PREFIX));
    return map_get(&self.streams, str_skip(consumer, is_probe ? strlen(PROBE_PREFIX) : 0));
}

/* A position means nothing in a stream that was deleted and made again. */
static void void_position(Stream *stream)
{
    stream->renewed = true;
    stream->resume_offset = -1;
}

static int start_reading(Run *run, Stream *stream)
{
    if (stream->resume_offset > stream->end)
        void_position(stream);
    int64_t start = stream->from_last ? stream->end + 1 - LAST_RECORDS : stream->resume_offset;
    amqp_table_entry_t from = start > 0 ? broker_number_argument("x-stream-offset", start)
                                        : broker_text_argument("x-stream-offset", "first");
    enter(stream, READING);
    return broker_consume(run, stream->name, stream->name, READ_PREFETCH, &from);
}

static int pass_on(Run *run, Stream *stream, const Delivery *delivery)
{
    const char *digest = wire_digest(run, delivery->body);
    if (delivery->offset == stream->resume_offset && *stream->resume_digest &&
        strcmp(digest, stream->resume_digest) != 0) {
        void_position(stream);
        enter(stream, REWINDING);
        return broker_cancel(run, stream->name);
    }
    if (delivery->offset > stream->resume_offset) {
        bool is_text = utf8_is_valid(delivery->body) && !str_has_nul(delivery->body);
        messenger_tell(run, "record",
                       json_pack("{s:s, s:{s:I, s:s}, s:o}", "stream", stream->name, "position", "offset",
                                 (json_int_t)delivery->offset, "digest", digest, "body",
                                 json_from_str(run, is_text ? delivery->body : STR(""))));
    }
    enter(stream, READING);
    if (!stream->caught_up && delivery->offset >= stream->end) {
        stream->caught_up = true;
        self.unready--;
        messenger_tell(run, "caught_up",
                       json_pack("{s:s, s:b}", "stream", stream->name, "renewed", stream->renewed));
    }
    return 0;
}

static int delivered(Run *run, const Delivery *delivery)
{
    Stream *stream = stream_of_consumer(delivery->consumer);
    if (!stream || delivery->offset < 0 || delivery->offset == INT64_MAX)
        return error_set(run, NO_POS, "the broker sent a record of no known stream");
    TRY(broker_acknowledge(run, delivery->tag));
    if (stream->phase == READING)
        return pass_on(run, stream, delivery);
    if (stream->phase == REWINDING)
        return 0;

    stream->end = delivery->offset;
    if (stream->phase == ENDING_PROBE)
        return 0;
    enter(stream, ENDING_PROBE);
    return broker_cancel(run, probe_name(run, stream));
}

static int declared(Run *run, const amqp_queue_declare_ok_t *answer)
{
    Stream *stream = map_get(&self.streams, broker_str(answer->queue));
    if (!stream || stream->phase != DECLARING)
        return 0;
    /* The count lags by seconds, so a zero proves nothing. */
    stream->may_be_empty = answer->message_count == 0;
    enter(stream, STARTING_PROBE);
    amqp_table_entry_t from = broker_text_argument("x-stream-offset", "last");
    return broker_consume(run, stream->name, probe_name(run, stream), PROBE_PREFETCH, &from);
}

static void confirmed(Run *run, const amqp_basic_ack_t *answer)
{
    const char *key;
    json_t *id;
    void *next;
    self.confirmed_ms = clock_monotonic_ms();
    json_object_foreach_safe(self.unconfirmed, next, key, id)
    {
        int64_t number = 0;
        str_to_int(str_from(key), 10, &number);
        if ((uint64_t)number > answer->delivery_tag)
            break;
        if (answer->multiple || (uint64_t)number == answer->delivery_tag) {
            messenger_tell(run, "published", json_pack("{s:O}", "id", id));
            json_object_del(self.unconfirmed, key);
        }
    }
}

static int answered(Run *run, const amqp_method_t *method)
{
    Stream *stream;
    switch (method->id) {
    case AMQP_QUEUE_DECLARE_OK_METHOD:
        return declared(run, method->decoded);
    case AMQP_BASIC_CONSUME_OK_METHOD:
        stream =
            stream_of_consumer(broker_str(((const amqp_basic_consume_ok_t *)method->decoded)->consumer_tag));
        if (stream && stream->phase == STARTING_PROBE)
            enter(stream, PROBING);
        return 0;
    case AMQP_BASIC_CANCEL_OK_METHOD:
        stream =
            stream_of_consumer(broker_str(((const amqp_basic_cancel_ok_t *)method->decoded)->consumer_tag));
        return stream ? start_reading(run, stream) : 0;
    case AMQP_BASIC_ACK_METHOD:
        confirmed(run, method->decoded);
        return 0;
    case AMQP_BASIC_NACK_METHOD:
    case AMQP_BASIC_RETURN_METHOD:
        return error_set(run, NO_POS, "the broker could not store a message");
    default:
        return 0;
    }
}

static int watch_unready(Run *run)
{
    int64_t now = clock_monotonic_ms();
    if (!self.unready || now - self.watched_ms < WATCH_INTERVAL_MS)
        return 0;
    self.watched_ms = now;
    FOR_EACH (entry, &self.streams) {
        Stream *stream = entry->value;
        if (stream->phase == UNREAD || stream->caught_up)
            continue;
        if (now - self.progress_ms > STUCK_AFTER_MS)
            return error_set(run, NO_POS, "the stream '%s' does not answer", stream->name);
        if (stream->phase == PROBING && stream->may_be_empty && now - self.progress_ms > EMPTY_AFTER_MS) {
            stream->may_be_empty = false;
            TRY(broker_publish_aside(run, stream->name));
        }
    }
    return 0;
}

/* The agent sends nothing more until it has the confirmation, so a lost one would silence it for good. */
static int watch_unconfirmed(Run *run)
{
    int64_t now = clock_monotonic_ms();
    if (broker_is_blocked())
        self.confirmed_ms = self.progress_ms = now;
    if (json_object_size(self.unconfirmed) && now - self.confirmed_ms > STUCK_AFTER_MS)
        return error_set(run, NO_POS, "the broker does not confirm what is sent to it");
    return 0;
}

static int turn(Run *run)
{
    static const BrokerHandlers handlers = {delivered, answered};
    TRY(broker_turn(run, &handlers, self.unready ? WATCH_INTERVAL_MS : -1));
    TRY(watch_unconfirmed(run));
    return watch_unready(run);
}

static int open_streams(Run *run, const json_t *settings)
{
    self.unconfirmed = wire_keep(&self.run, json_object());
    TRY(broker_open(run, settings));
    return broker_send(run, AMQP_CONFIRM_SELECT_METHOD, &(amqp_confirm_select_t){0});
}

static void close_streams(void)
{
    broker_close();
    run_done(&self.run);
    memset(&self, 0, sizeof self);
}

const Role streams_role = {ROLE_STREAMS, open_streams, close_streams, obey, turn};
