/* Carries the records of streams as they are, for parcels. It judges none: the agent does. */
#include "base/map.h"
#include "messenger/broker.h"
#include "messenger/messenger.h"
#include "wire/field.h"
#include "wire/link.h"

#define CONTENT_TYPE "application/octet-stream"
/* With chunks of 256 KiB, the broker holds about 1 MiB for each reader. */
#define PREFETCH 4

static struct {
    Run run;            /* As long as the connection. */
    Map declared;       /* Whether each stream that was named exists: its name, or NULL. */
    json_int_t reading; /* The agent's number for the reading in progress, or 0. */
    uint64_t published;
    VEC(uint64_t) unconfirmed;
} self;

static int declare(Run *run, const char *name, const char *keep)
{
    if (map_get(&self.declared, str_from(name)))
        return 0;
    Str copy = str_copy(&self.run, str_from(name));
    map_set(&self.run, &self.declared, copy, copy.ptr);
    return streams_declare(run, name, keep);
}

static const char *consumer_name(Run *run)
{
    return text_format(run, "%" JSON_INTEGER_FORMAT, self.reading);
}

static int stop_reading(Run *run)
{
    if (self.reading)
        TRY(broker_cancel(run, consumer_name(run)));
    self.reading = 0;
    return 0;
}

static int start_reading(Run *run, const char *stream, const json_t *message)
{
    int64_t offset = field_integer(message, "offset");
    amqp_table_entry_t from = offset ? broker_number_argument("x-stream-offset", offset)
                                     : broker_text_argument("x-stream-offset", "first");
    TRY(stop_reading(run));
    self.reading = field_integer(message, "reading");
    return broker_consume(run, stream, consumer_name(run), PREFETCH, &from);
}

static int delete_stream(Run *run, const char *name)
{
    if (map_has(&self.declared, str_from(name)))
        map_set(&self.run, &self.declared, str_copy(&self.run, str_from(name)), NULL);
    return broker_send(run, AMQP_QUEUE_DELETE_METHOD,
                       &(amqp_queue_delete_t){.queue = amqp_cstring_bytes(name)});
}

static int obey(Run *run, const json_t *message)
{
    Str type = str_from(channel_type(message));
    const char *stream = field_text(message, "stream");
    if (str_is(type, "stop"))
        return stop_reading(run);
    if (str_is(type, "delete"))
        return delete_stream(run, stream);
    TRY(declare(run, stream, field_text(message, "keep")));
    if (str_is(type, "read"))
        return start_reading(run, stream, message);
    vec_push(&self.run, &self.unconfirmed, ++self.published);
    return broker_publish(run, "", stream, true, CONTENT_TYPE, channel_attachment(message));
}

static int delivered(Run *run, const Delivery *delivery)
{
    if (delivery->offset < 0 || delivery->offset == INT64_MAX)
        return error_set(run, NO_POS, "the broker sent a record of no known stream");
    TRY(broker_acknowledge(run, delivery->tag));
    if (!str_is(delivery->consumer, consumer_name(run)))
        return 0;
    json_t *record = json_pack("{s:I, s:I}", "reading", self.reading, "offset", (json_int_t)delivery->offset);
    messenger_tell(run, "record", channel_attach(record, delivery->body));
    return 0;
}

static void confirmed(Run *run, const amqp_basic_ack_t *answer)
{
    size_t left = 0;
    FOR_EACH (number, &self.unconfirmed) {
        if (*number == answer->delivery_tag || (answer->multiple && *number < answer->delivery_tag))
            messenger_tell(run, "done", json_object());
        else
            self.unconfirmed.items[left++] = *number;
    }
    self.unconfirmed.count = left;
}

static int answered(Run *run, const amqp_method_t *method)
{
    if (method->id == AMQP_BASIC_NACK_METHOD || method->id == AMQP_BASIC_RETURN_METHOD)
        return error_set(run, NO_POS, "the broker could not store a message");
    if (method->id == AMQP_BASIC_ACK_METHOD)
        confirmed(run, method->decoded);
    if (method->id == AMQP_QUEUE_DELETE_OK_METHOD)
        messenger_tell(run, "done", json_object());
    return 0;
}

static int turn(Run *run)
{
    static const BrokerHandlers handlers = {delivered, answered};
    return broker_turn(run, &handlers, -1);
}

static int open_parcels(Run *run, const json_t *settings)
{
    TRY(broker_open(run, settings));
    return broker_send(run, AMQP_CONFIRM_SELECT_METHOD, &(amqp_confirm_select_t){0});
}

static void close_parcels(void)
{
    broker_close();
    run_done(&self.run);
    memset(&self, 0, sizeof self);
}

const Role parcels_role = {ROLE_PARCELS, open_parcels, close_parcels, obey, turn};
