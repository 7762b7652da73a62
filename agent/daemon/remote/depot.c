/* AMQP cannot ask where a stream ends, and silence proves nothing: the broker may be slow, or a replica may
 * lag. So a reader that runs dry appends a mark of its own. Once it reads that mark, it has seen all that was
 * confirmed before it began. A host whose parcel is whole, and whose broker is quick, writes nothing. */
#include "daemon/remote/depot.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/loop.h"
#include "wire/field.h"
#include "wire/link.h"

#define PULSE_MS 250
#define MARK_AFTER_MS 2000
/* A connection on which nothing happens for so long has lost its stream's node. */
#define STUCK_AFTER_MS 30000
/* A stream that has given nothing for so long, on so many connections, is beyond use. RabbitMQ leaves one so
 * when the node that is making or deleting it dies, and may then never answer a request to delete it. */
#define BROKEN_AFTER_MS 20000
#define BROKEN_AFTER_CONNECTIONS 5
/* So many are sent before their confirmation is awaited. The broker hands them to a reader in one piece. */
#define BATCH_CHUNKS 4
#define SECOND_MS 1000

/* 1 if it wants no more records, or 0. */
typedef int RecordTaker(Run *run, Str record, void *data);

typedef struct Reading {
    FleetStream stream;
    RecordTaker *take;
    void *data;
    Str mark;
    int64_t mark_after_ms;
    bool *ret_is_broken; /* Set if it has given up on a stream that is beyond use. NULL to wait on. */

    Run *run;
    json_int_t number; /* Of its consumer on this connection. */
    int64_t offset;    /* Of the next record. */
    bool is_resumed, is_marked, has_ended;
    int outcome; /* The taker's last. */
} Reading;

struct Depot {
    DepotOptions options;
    Run memory;
    Link *link;
    Event pulse;
    const char *trouble;
    json_int_t connections, readings;
    size_t undone;       /* Appends and deletions that are not confirmed. */
    int64_t heard_ms;    /* When the connection last gave a sign of life. */
    int64_t progress_ms; /* When the present call last came nearer to its end. */
    Reading *reading;
};

static int opened(UNUSED Run *run, void *data)
{
    Depot *depot = data;
    depot->connections++;
    depot->undone = 0;
    depot->heard_ms = clock_monotonic_ms();
    return 0;
}

static void take_record(Depot *depot, Reading *reading, const json_t *message)
{
    Str record = channel_attachment(message);
    int64_t offset = field_integer(message, "offset");
    depot->progress_ms = clock_monotonic_ms();
    reading->offset = offset < INT64_MAX ? offset + 1 : 0;
    if (str_equal(record, reading->mark))
        reading->has_ended = true;
    else
        reading->outcome = reading->take(reading->run, record, reading->data);
}

static int received(Run *run, const json_t *message, void *data)
{
    Depot *depot = data;
    Reading *reading = depot->reading;
    Str type = str_from(channel_type(message));
    depot->heard_ms = clock_monotonic_ms();
    if (depot->trouble)
        link_settle(run, depot->link);
    if (str_is(type, "done") && depot->undone)
        depot->undone--;
    else if (str_is(type, "record") && reading && field_integer(message, "reading") == reading->number &&
             !reading->outcome && !reading->has_ended)
        take_record(depot, reading, message);
    return 0;
}

static void troubled(Run *run, const char *trouble, void *data)
{
    Depot *depot = data;
    if (trouble && !link_has_failed(depot->link))
        return;
    run_done(&depot->memory);
    depot->trouble = trouble ? str_c(&depot->memory, str_from(trouble)) : NULL;
    if (depot->options.troubled)
        depot->options.troubled(run, trouble, depot->options.data);
}

static int pulse(UNUSED Run *run, void *event)
{
    loop_after(event, PULSE_MS);
    return 0;
}

static void close_depot(void *data)
{
    Depot *depot = data;
    loop_cancel(&depot->pulse);
    link_close(depot->link);
    run_done(&depot->memory);
}

int depot_open(Run *run, const DepotOptions *options, Depot **ret_depot)
{
    static const LinkKind kind = {ROLE_PARCELS, opened, received, troubled, .may_give_up = true};
    Depot *depot = NEW(run, Depot);
    *depot = (Depot){.options = *options, .pulse = {pulse, &depot->pulse}};
    json_auto_t *settings = link_settings_beside(run, options->beside, "parcels");
    run_defer(run, close_depot, depot);
    TRY(link_open(run, options->config, &kind, settings, depot, &depot->link));
    loop_after(&depot->pulse, PULSE_MS);
    *ret_depot = depot;
    return 0;
}

static void begin_call(Depot *depot)
{
    depot->heard_ms = depot->progress_ms = clock_monotonic_ms();
}

static int turn(Run *run, Depot *depot)
{
    int64_t now = clock_monotonic_ms(), patience_ms = depot->options.patience_ms;
    if (patience_ms && link_is_forbidden(depot->link))
        return error_set(run, NO_POS, "%s", depot->trouble);
    if (patience_ms && now - depot->progress_ms > patience_ms)
        return error_set(run, NO_POS, "the broker has not answered in %d seconds: %s",
                         (int)(patience_ms / SECOND_MS), depot->trouble ?: "it is too slow");
    if (link_is_open(depot->link) && now - depot->heard_ms > STUCK_AFTER_MS)
        link_abandon(run, depot->link,
                     depot->trouble ? "it still does not answer" : "a stream does not answer");
    return loop_turn(run);
}

/* Gives the connection's number. */
static int await_connection(Run *run, Depot *depot, json_int_t *ret_connection)
{
    while (!link_is_open(depot->link))
        TRY(turn(run, depot));
    *ret_connection = depot->connections;
    return 0;
}

static bool is_still(const Depot *depot, json_int_t connection)
{
    return link_is_open(depot->link) && depot->connections == connection;
}

/* 1 once all is confirmed, or 0 if the connection is lost first. */
static int await_done(Run *run, Depot *depot, json_int_t connection)
{
    while (is_still(depot, connection) && depot->undone)
        TRY(turn(run, depot));
    return is_still(depot, connection);
}

static void send_about(Run *run, Depot *depot, const char *type, FleetStream stream, json_t *fields)
{
    AUTO_RUN Run scratch = {.log = run->log};
    json_object_update_new(fields, json_pack("{s:s, s:s}", "stream", stream.name, "keep", stream.keep));
    link_send(&scratch, depot->link, type, fields);
}

static void send_record(Run *run, Depot *depot, FleetStream stream, Str record)
{
    depot->undone++;
    send_about(run, depot, "append", stream, channel_attach(json_object(), record));
}

/* Until the reading is over, or the connection is. */
static int read_on(Run *run, Depot *depot, Reading *reading)
{
    json_int_t connection;
    TRY(await_connection(run, depot, &connection));
    reading->number = ++depot->readings;
    reading->is_resumed |= reading->offset > 0;
    reading->is_marked = false;
    send_about(run, depot, "read", reading->stream,
               json_pack("{s:I, s:I}", "reading", reading->number, "offset", (json_int_t)reading->offset));
    while (is_still(depot, connection) && !reading->outcome && !reading->has_ended) {
        if (!reading->is_marked && clock_monotonic_ms() - depot->heard_ms >= reading->mark_after_ms) {
            reading->is_marked = true;
            send_record(run, depot, reading->stream, reading->mark);
        }
        TRY(turn(run, depot));
    }
    return 0;
}

static bool has_tried_enough(const Depot *depot, json_int_t earlier_connections)
{
    return depot->connections - earlier_connections >= BROKEN_AFTER_CONNECTIONS &&
           clock_monotonic_ms() - depot->progress_ms > BROKEN_AFTER_MS;
}

/* 1 if the taker has had enough, or 0 if the stream has ended first. */
static int read_stream(Run *run, Depot *depot, Reading reading)
{
    int status = 0;
    json_int_t earlier_connections = depot->connections;
    begin_call(depot);
    reading.run = run;
    depot->reading = &reading;
    while (status == 0 && !reading.outcome && !reading.has_ended) {
        status = read_on(run, depot, &reading);
        if (status == 0 && reading.ret_is_broken && !reading.offset &&
            has_tried_enough(depot, earlier_connections)) {
            log_warning(run, "the broker cannot use its stream '%s'", reading.stream.name);
            *reading.ret_is_broken = true;
            break;
        }
        /* The stream may have been made anew while the link was down, and then its offsets are others. */
        if (reading.has_ended && reading.is_resumed) {
            reading.has_ended = reading.is_resumed = false;
            reading.offset = 0;
        }
    }
    depot->reading = NULL;
    link_send(run, depot->link, "stop", json_object());
    return status < 0 ? -1 : reading.outcome;
}

typedef struct Gathering {
    ChunkReader reader;
    int fd; /* Or -1. */
    bool is_broken;
} Gathering;

static int take_chunk(Run *run, Str record, void *data)
{
    Gathering *gathering = data;
    Str content;
    if (!parcel_take(&gathering->reader, record, &content))
        return 0;
    if (gathering->fd >= 0 && io_write_all(run, gathering->fd, content) < 0)
        return error_wrap(run, NO_POS, "cannot keep what the broker has sent");
    return gathering->reader.missing == 0;
}

static FleetStream stream_of(Run *run, const Depot *depot, const char *hash)
{
    return stream_of_parcel(run, depot->options.config->broker.fleet, hash);
}

static int gather(Run *run, Depot *depot, Parcel parcel, int64_t mark_after_ms, Gathering *gathering)
{
    gathering->reader = parcel_reader(parcel);
    return read_stream(run, depot,
                       (Reading){.stream = stream_of(run, depot, parcel.hash),
                                 .take = take_chunk,
                                 .data = gathering,
                                 .mark = str_from(wire_random_id(run)),
                                 .mark_after_ms = mark_after_ms,
                                 .ret_is_broken = depot->options.patience_ms ? &gathering->is_broken : NULL});
}

int depot_fetch(Run *run, Depot *depot, Parcel parcel, int fd)
{
    return gather(run, depot, parcel, MARK_AFTER_MS, &(Gathering){.fd = fd});
}

int depot_has(Run *run, Depot *depot, Parcel parcel)
{
    return gather(run, depot, parcel, 0, &(Gathering){.fd = -1});
}

/* A reader takes the chunks in order and passes over the rest, so a damaged parcel needs only those from the
 * first that is missing, and a batch can be sent twice. */
int depot_store(Run *run, Depot *depot, const Chunks *chunks, int64_t *ret_sent)
{
    FleetStream stream = stream_of(run, depot, chunks->parcel.hash);
    Gathering there = {.fd = -1};
    TRY(gather(run, depot, chunks->parcel, 0, &there));
    if (there.is_broken)
        return 0;
    for (size_t first = there.reader.taken; first < chunks->count;) {
        AUTO_RUN Run scratch = {0};
        size_t end = MIN_OF(first + BATCH_CHUNKS, chunks->count);
        json_int_t connection;
        log_progress(run, str_format(&scratch, "Sending the site: %zu%%", 100 * first / chunks->count));
        TRY(await_connection(run, depot, &connection));
        for (size_t i = first; i < end; i++)
            send_record(run, depot, stream, parcel_record(&scratch, chunks, i));
        int is_stored = await_done(run, depot, connection);
        TRY(is_stored);
        if (is_stored) {
            first = end;
            begin_call(depot);
        }
    }
    *ret_sent = there.reader.missing;
    return 1;
}

int depot_delete(Run *run, Depot *depot, const char *parcel_hash)
{
    FleetStream stream = stream_of(run, depot, parcel_hash);
    json_int_t earlier_connections = depot->connections, connection;
    begin_call(depot);
    do {
        TRY(await_connection(run, depot, &connection));
        depot->undone++;
        send_about(run, depot, "delete", stream, json_object());
        while (is_still(depot, connection) && depot->undone &&
               clock_monotonic_ms() - depot->heard_ms <= BROKEN_AFTER_MS)
            TRY(turn(run, depot));
    } while (!is_still(depot, connection) && !has_tried_enough(depot, earlier_connections));
    if (is_still(depot, connection) && !depot->undone)
        return 1;
    if (is_still(depot, connection))
        link_abandon(run, depot->link, "a deletion gets no answer");
    log_warning(run, "the broker does not delete its stream '%s', so that is left", stream.name);
    return 0;
}

int depot_append(Run *run, Depot *depot, FleetStream stream, Str record)
{
    int is_done = 0;
    begin_call(depot);
    while (is_done == 0) {
        json_int_t connection;
        TRY(await_connection(run, depot, &connection));
        send_record(run, depot, stream, record);
        is_done = await_done(run, depot, connection);
    }
    return is_done < 0 ? -1 : 0;
}

static int list_record(Run *run, Str record, void *records)
{
    vec_push(run, (StrList *)records, str_copy(run, record));
    return 0;
}

int depot_read_up_to(Run *run, Depot *depot, FleetStream stream, Str record, StrList *ret_records)
{
    StrList records = {0};
    TRY(read_stream(run, depot,
                    (Reading){.stream = stream, .take = list_record, .data = &records, .mark = record}));
    *ret_records = records;
    return 0;
}
