#include "messenger/broker.h"
#include "base/buf.h"
#include "messenger/messenger.h"
#include "messenger/tls.h"
#include "wire/field.h"

#include <poll.h>
#include <string.h>

#define CHANNEL 1
/* For broker_publish_aside. It is opened at first use. */
#define SIDE_CHANNEL 2
#define CONNECT_SECONDS 5
#define ANSWER_SECONDS 20
#define SHORT_STRING_SIZE_MAX 255
/* After so many events in a row the agent is listened to. */
#define EVENTS_PER_TURN_MAX 16
/* librabbitmq sends a heartbeat only from within a call, so it is called this often in each period. */
#define LOOKS_PER_HEARTBEAT 4

static amqp_connection_state_t connection;
static bool is_blocked, has_side_channel;

Str broker_str(amqp_bytes_t bytes)
{
    return (Str){bytes.bytes, bytes.len};
}

amqp_table_entry_t broker_text_argument(const char *name, const char *text)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name),
                                {AMQP_FIELD_KIND_UTF8, {.bytes = amqp_cstring_bytes(text)}}};
}

amqp_table_entry_t broker_number_argument(const char *name, int64_t number)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name), {AMQP_FIELD_KIND_I64, {.i64 = number}}};
}

static int check_status(Run *run, int status)
{
    if (status >= 0)
        return 0;
    const char *tls_reason = tls_failure(run);
    if (tls_reason)
        return error_set(run, NO_POS, "%s", tls_reason);
    if (status == AMQP_STATUS_SOCKET_ERROR || status == AMQP_STATUS_CONNECTION_CLOSED)
        return error_set(run, NO_POS, "the connection was lost");
    return error_set(run, NO_POS, "%s", amqp_error_string2(status));
}

/* Fails if the method is the broker's way to end something. */
static int check_method(Run *run, const amqp_method_t *method)
{
    amqp_bytes_t text;
    if (method->id == AMQP_CONNECTION_CLOSE_METHOD)
        text = ((const amqp_connection_close_t *)method->decoded)->reply_text;
    else if (method->id == AMQP_CHANNEL_CLOSE_METHOD)
        text = ((const amqp_channel_close_t *)method->decoded)->reply_text;
    else if (method->id == AMQP_BASIC_CANCEL_METHOD)
        text = amqp_cstring_bytes("a queue was deleted or has moved");
    else
        return 0;
    return error_set(run, NO_POS, "the broker says: %.*s", STR_ARG(broker_str(text)));
}

static int check_reply(Run *run, amqp_rpc_reply_t reply)
{
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return 0;
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION)
        TRY(check_method(run, &reply.reply));
    if (reply.library_error == AMQP_STATUS_BROKER_UNSUPPORTED_SASL_METHOD)
        return error_set(run, NO_POS,
                         "the broker does not offer this way to log in; without a password it "
                         "must offer EXTERNAL, and with one PLAIN");
    return check_status(run, reply.library_error < 0 ? reply.library_error : AMQP_STATUS_WRONG_METHOD);
}

static int open_socket(Run *run, const struct amqp_connection_info *address, const json_t *settings)
{
    amqp_socket_t *socket = NULL;
    if (address->ssl)
        TRY(tls_socket_new(run, connection, address->host, settings, &socket));
    else if (!(socket = amqp_tcp_socket_new(connection)))
        return check_status(run, AMQP_STATUS_NO_MEMORY);

    int status =
        amqp_socket_open_noblock(socket, address->host, address->port, &(struct timeval){CONNECT_SECONDS});
    if (status == AMQP_STATUS_SOCKET_ERROR)
        return error_set(run, NO_POS, "cannot connect: the connection is refused, or there is no route");
    return check_status(run, status);
}

static int log_in(Run *run, const struct amqp_connection_info *address, const char *password,
                  const json_t *settings)
{
    amqp_table_entry_t capabilities[] = {
        {amqp_cstring_bytes("consumer_cancel_notify"), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = true}}},
        {amqp_cstring_bytes("connection.blocked"), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = true}}},
    };
    amqp_table_entry_t entries[] = {
        {amqp_cstring_bytes("capabilities"),
         {AMQP_FIELD_KIND_TABLE, {.table = {COUNT_OF(capabilities), capabilities}}}},
        broker_text_argument("connection_name", field_text(settings, "name")),
    };
    bool by_certificate = !password && field_text_or_null(settings, "certificate");
    /* A URL that ends in a slash names the default virtual host, as it does for oslo.messaging. */
    return check_reply(
        run, amqp_login_with_properties(connection, *address->vhost ? address->vhost : AMQP_DEFAULT_VHOST,
                                        SIDE_CHANNEL, AMQP_DEFAULT_FRAME_SIZE,
                                        (int)field_integer(settings, "heartbeat_seconds"),
                                        &(amqp_table_t){COUNT_OF(entries), entries},
                                        by_certificate ? AMQP_SASL_METHOD_EXTERNAL : AMQP_SASL_METHOD_PLAIN,
                                        address->user, password ?: address->password));
}

int broker_open(Run *run, const json_t *settings)
{
    Str url = str_copy(run, str_from(field_text(settings, "url")));
    struct amqp_connection_info address, defaults;
    amqp_default_connection_info(&defaults);
    if (amqp_parse_url((char *)url.ptr, &address) != AMQP_STATUS_OK)
        return error_set(run, NO_POS,
                         "the URL is malformed; write an IPv6 address in brackets, and "
                         "punctuation in a password or virtual host as %%XX");
    const char *password = field_text_or_null(settings, "password");
    if (!password && address.password != defaults.password)
        password = address.password;

    connection = amqp_new_connection();
    if (!connection)
        return check_status(run, AMQP_STATUS_NO_MEMORY);
    amqp_set_handshake_timeout(connection, &(struct timeval){ANSWER_SECONDS});
    amqp_set_rpc_timeout(connection, &(struct timeval){ANSWER_SECONDS});
    TRY(open_socket(run, &address, settings));
    TRY(log_in(run, &address, password, settings));
    amqp_channel_open(connection, CHANNEL);
    return check_reply(run, amqp_get_rpc_reply(connection));
}

void broker_close(void)
{
    amqp_destroy_connection(connection);
    connection = NULL;
    is_blocked = has_side_channel = false;
}

bool broker_is_blocked(void)
{
    return is_blocked;
}

int broker_send(Run *run, amqp_method_number_t id, void *fields)
{
    return check_status(run, amqp_send_method(connection, CHANNEL, id, fields));
}

int broker_publish(Run *run, const char *exchange, const char *key, bool mandatory, const char *content_type,
                   Str body)
{
    if (strlen(key) > SHORT_STRING_SIZE_MAX)
        return error_set(run, NO_POS, "a queue's name is longer than %d bytes", SHORT_STRING_SIZE_MAX);
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_CONTENT_ENCODING_FLAG | AMQP_BASIC_HEADERS_FLAG |
                  AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_PRIORITY_FLAG,
        .content_type = amqp_cstring_bytes(content_type),
        .content_encoding = amqp_cstring_bytes("utf-8"),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
    };
    return check_status(run, amqp_basic_publish(connection, CHANNEL, amqp_cstring_bytes(exchange),
                                                amqp_cstring_bytes(key), mandatory, false, &properties,
                                                (amqp_bytes_t){body.len, (void *)body.ptr}));
}

int broker_publish_aside(Run *run, const char *queue)
{
    if (!has_side_channel)
        TRY(check_status(run, amqp_send_method(connection, SIDE_CHANNEL, AMQP_CHANNEL_OPEN_METHOD,
                                               &(amqp_channel_open_t){0})));
    has_side_channel = true;
    return check_status(run,
                        amqp_basic_publish(connection, SIDE_CHANNEL, amqp_empty_bytes,
                                           amqp_cstring_bytes(queue), true, false, NULL, amqp_empty_bytes));
}

int broker_consume(Run *run, const char *queue, const char *consumer, uint16_t prefetch,
                   amqp_table_entry_t *argument)
{
    TRY(broker_send(run, AMQP_BASIC_QOS_METHOD, &(amqp_basic_qos_t){.prefetch_count = prefetch}));
    return broker_send(run, AMQP_BASIC_CONSUME_METHOD,
                       &(amqp_basic_consume_t){.queue = amqp_cstring_bytes(queue),
                                               .consumer_tag = amqp_cstring_bytes(consumer),
                                               .arguments = {argument ? 1 : 0, argument}});
}

int broker_cancel(Run *run, const char *consumer)
{
    return broker_send(run, AMQP_BASIC_CANCEL_METHOD, &(amqp_basic_cancel_t){amqp_cstring_bytes(consumer)});
}

int broker_acknowledge(Run *run, uint64_t tag)
{
    return broker_send(run, AMQP_BASIC_ACK_METHOD, &(amqp_basic_ack_t){.delivery_tag = tag});
}

static int64_t stream_offset(const amqp_basic_properties_t *properties)
{
    /* The broker puts its own header first, before any that the sender gave. */
    for (int i = 0; (properties->_flags & AMQP_BASIC_HEADERS_FLAG) && i < properties->headers.num_entries;
         i++) {
        const amqp_table_entry_t *header = &properties->headers.entries[i];
        if (str_is(broker_str(header->key), "x-stream-offset") && header->value.kind == AMQP_FIELD_KIND_I64)
            return header->value.value.i64;
    }
    return -1;
}

static int read_part(Run *run, uint8_t type, amqp_frame_t *frame)
{
    TRY(check_status(run,
                     amqp_simple_wait_frame_noblock(connection, frame, &(struct timeval){ANSWER_SECONDS})));
    if (frame->frame_type == AMQP_FRAME_METHOD)
        TRY(check_method(run, &frame->payload.method));
    return frame->frame_type == type ? 0 : check_status(run, AMQP_STATUS_BAD_AMQP_DATA);
}

int broker_await(Run *run, amqp_method_number_t id)
{
    amqp_frame_t frame;
    do
        TRY(read_part(run, AMQP_FRAME_METHOD, &frame));
    while (frame.payload.method.id != id);
    return 0;
}

/* amqp_read_message would allocate whatever size the sender chose. */
static int read_content(Run *run, Delivery *delivery)
{
    amqp_frame_t frame;
    TRY(read_part(run, AMQP_FRAME_HEADER, &frame));
    if (frame.payload.properties.class_id != AMQP_BASIC_CLASS)
        return check_status(run, AMQP_STATUS_BAD_AMQP_DATA);
    delivery->offset = stream_offset(frame.payload.properties.decoded);

    Buf body = {.run = run};
    uint64_t size = frame.payload.properties.body_size;
    for (uint64_t seen = 0; seen < size; seen += frame.payload.body_fragment.len) {
        amqp_maybe_release_buffers(connection);
        TRY(read_part(run, AMQP_FRAME_BODY, &frame));
        if (size <= MESSAGE_SIZE_MAX)
            buf_add(&body, broker_str(frame.payload.body_fragment));
    }
    delivery->body = buf_str(&body);
    return 0;
}

static int handle_method(Run *run, const BrokerHandlers *handlers, const amqp_method_t *method)
{
    TRY(check_method(run, method));
    switch (method->id) {
    case AMQP_BASIC_DELIVER_METHOD: {
        const amqp_basic_deliver_t *fields = method->decoded;
        Delivery delivery = {str_copy(run, broker_str(fields->consumer_tag)), fields->delivery_tag,
                             fields->redelivered};
        TRY(read_content(run, &delivery));
        return handlers->delivered(run, &delivery);
    }
    case AMQP_BASIC_RETURN_METHOD:
        TRY(handlers->answered(run, method));
        return read_content(run, &(Delivery){0});
    case AMQP_CONNECTION_BLOCKED_METHOD: {
        is_blocked = true;
        Str reason = broker_str(((const amqp_connection_blocked_t *)method->decoded)->reason);
        messenger_tell(run, "blocked", json_pack("{s:o}", "reason", json_from_str(run, reason)));
        return 0;
    }
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
        is_blocked = false;
        messenger_tell(run, "blocked", json_pack("{s:n}", "reason"));
        return 0;
    default:
        return handlers->answered(run, method);
    }
}

int broker_turn(Run *run, const BrokerHandlers *handlers, int patience_ms)
{
    for (int events = 0; events < EVENTS_PER_TURN_MAX; events++) {
        amqp_frame_t frame;
        amqp_maybe_release_buffers(connection);
        /* With a timeout of zero librabbitmq would never notice that heartbeats have stopped. */
        int status = amqp_simple_wait_frame_noblock(connection, &frame, &(struct timeval){.tv_usec = 1});
        if (status == AMQP_STATUS_TIMEOUT && events)
            return 0;
        if (status == AMQP_STATUS_TIMEOUT) {
            int period_ms = MAX_OF(amqp_get_heartbeat(connection), 1) * 1000 / LOOKS_PER_HEARTBEAT;
            struct pollfd waits[] = {{amqp_get_sockfd(connection), POLLIN},
                                     {messenger_fd(), messenger_poll_events()}};
            poll(waits, COUNT_OF(waits), patience_ms < 0 ? period_ms : MIN_OF(patience_ms, period_ms));
            return 0;
        }
        TRY(check_status(run, status));
        if (frame.frame_type == AMQP_FRAME_METHOD)
            TRY(handle_method(run, handlers, &frame.payload.method));
    }
    return 0;
}
