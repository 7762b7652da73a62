/* sysinv's RPC over AMQP, as in StarlingX up to 7.0. Exchanges are declared with sysinv's own flags, since
 * the broker refuses any others. */
#include "messenger/broker.h"
#include "messenger/calls.h"
#include "messenger/messenger.h"
#include "messenger/oslo.h"
#include "wire/field.h"
#include "wire/fleet_request.h"
#include "wire/link.h"
#include "wire/sysinv.h"

#include <string.h>

#define AGENT_TOPIC "sysinv.agent_manager"
#define FANOUT_EXCHANGE AGENT_TOPIC "_fanout"
#define CONDUCTOR_TOPIC "sysinv.conductor_manager"
#define REQUESTS_CONSUMER "requests"
/* The conductor keeps a request's hieradata no longer. */
#define QUEUE_LIFETIME_MS DAY_MS
#define REPLY_PARTS 2

static struct {
    Run run; /* As long as the connection. */
    const char *control_exchange;
    uint64_t unstored_tag; /* Of the one request that the agent has not stored yet, or 0. */
} self;

static int declare_exchange(Run *run, const char *name, const char *type, bool auto_delete)
{
    return broker_send(run, AMQP_EXCHANGE_DECLARE_METHOD,
                       &(amqp_exchange_declare_t){.exchange = amqp_cstring_bytes(name),
                                                  .type = amqp_cstring_bytes(type),
                                                  .auto_delete = auto_delete});
}

static int bind_queue(Run *run, const char *queue, const char *exchange, const char *key)
{
    return broker_send(run, AMQP_QUEUE_BIND_METHOD,
                       &(amqp_queue_bind_t){.queue = amqp_cstring_bytes(queue),
                                            .exchange = amqp_cstring_bytes(exchange),
                                            .routing_key = amqp_cstring_bytes(key)});
}

/* The queue is this host's own and outlasts the connection, so a request waits while the agent is away.
 * The queue named AGENT_TOPIC is shared by all hosts: to consume it would steal the calls of others. */
static int open_sysinv(Run *run, const json_t *settings)
{
    const char *host = field_text(settings, "host");
    const char *queue = text_format(run, FANOUT_EXCHANGE "_%s", field_text(settings, "queue_id"));
    self.control_exchange = str_c(&self.run, str_from(field_text(settings, "control_exchange")));
    amqp_table_entry_t lifetime = broker_number_argument("x-expires", QUEUE_LIFETIME_MS);

    TRY(broker_open(run, settings));
    TRY(declare_exchange(run, FANOUT_EXCHANGE, "fanout", true));
    TRY(declare_exchange(run, self.control_exchange, "topic", false));
    TRY(broker_send(run, AMQP_QUEUE_DECLARE_METHOD,
                    &(amqp_queue_declare_t){
                        .queue = amqp_cstring_bytes(queue), .durable = true, .arguments = {1, &lifetime}}));
    TRY(bind_queue(run, queue, FANOUT_EXCHANGE, ""));
    TRY(bind_queue(run, queue, self.control_exchange, text_format(run, AGENT_TOPIC ".%s", host)));
    TRY(broker_consume(run, queue, REQUESTS_CONSUMER, 1, NULL));
    return broker_await(run, AMQP_BASIC_CONSUME_OK_METHOD);
}

static void close_sysinv(void)
{
    broker_close();
    calls_forget_reports();
    run_done(&self.run);
    self.unstored_tag = 0;
}

/* sysinv's callers want a success in two parts, and a failure in one that is not marked as the last.
 * Those with a reply queue of their own are oslo.messaging's, and fail on any part but a last one. */
static int send_reply(Run *run, const char *queue, const char *correlation, json_t *failure)
{
    bool is_oslo = strcmp(queue, correlation) != 0;
    if (!is_oslo)
        TRY(broker_publish(run, "", queue, false, OSLO_CONTENT_TYPE,
                           oslo_encode_reply(run, correlation, failure, false)));
    if (!is_oslo && failure)
        return 0;
    return broker_publish(run, "", queue, false, OSLO_CONTENT_TYPE,
                          oslo_encode_reply(run, correlation, failure, true));
}

static int send_report(Run *run, const json_t *report)
{
    const char *superseded;
    RpcMessage call = calls_begin_report(run, report, &superseded);
    if (superseded)
        TRY(broker_cancel(run, superseded));

    const char *name = call.correlation;
    TRY(declare_exchange(run, name, "direct", true));
    TRY(broker_send(run, AMQP_QUEUE_DECLARE_METHOD,
                    &(amqp_queue_declare_t){.queue = amqp_cstring_bytes(name), .auto_delete = true}));
    TRY(bind_queue(run, name, name, name));
    TRY(broker_consume(run, name, name, REPLY_PARTS, NULL));
    return broker_publish(run, self.control_exchange, CONDUCTOR_TOPIC, true, OSLO_CONTENT_TYPE,
                          oslo_encode_call(run, &call));
}

static int obey(Run *run, const json_t *message)
{
    Str type = str_from(field_text(message, "type"));
    const char *queue, *correlation;
    if (str_is(type, "report"))
        return send_report(run, message);
    if (str_is(type, "stored") && self.unstored_tag) {
        TRY(broker_acknowledge(run, self.unstored_tag));
        self.unstored_tag = 0;
    }
    if (!str_is(type, "answer") || !calls_take_caller(run, message, &queue, &correlation))
        return 0;

    const char *failure = field_text_or_null(message, "failure");
    json_auto_t *exception =
        failure ? sysinv_exception(run, SYSINV_EXCEPTION, SYSINV_EXCEPTION_MODULE, str_from(failure)) : NULL;
    return send_reply(run, queue, correlation, exception);
}

static int take_request(Run *run, const Delivery *delivery, const RpcMessage *call)
{
    if (str_is(str_from(call->method), SYSINV_APPLY_METHOD)) {
        self.unstored_tag = delivery->tag;
        calls_forward(run, call, call->correlation ? call->reply_queue : NULL, delivery->redelivered);
        return 0;
    }
    messenger_notice(run, "not serving sysinv's call '%.80s'", call->method ?: "");
    if (call->correlation) {
        Str text = str_format(run, "No such RPC function '%s'", call->method ?: "");
        json_auto_t *exception = sysinv_exception(run, "AttributeError", "builtins", text);
        TRY(send_reply(run, call->reply_queue, call->correlation, exception));
    }
    return broker_acknowledge(run, delivery->tag);
}

static int delivered(Run *run, const Delivery *delivery)
{
    RpcMessage message;
    if (oslo_decode(run, delivery->body, &message) < 0) {
        Str cause = error_message(run, error_take(run));
        messenger_notice(run, "dropped a message: %s",
                         delivery->body.len ? cause.ptr
                                            : text_format(run, "it is empty or larger than %zu KiB",
                                                          MESSAGE_SIZE_MAX / KIB));
        return broker_acknowledge(run, delivery->tag);
    }
    if (str_is(delivery->consumer, REQUESTS_CONSUMER))
        return take_request(run, delivery, &message);

    TRY(broker_acknowledge(run, delivery->tag));
    bool is_over = calls_end_report(run, delivery->consumer.ptr, &message);
    return is_over ? broker_cancel(run, delivery->consumer.ptr) : 0;
}

static int answered(Run *run, const amqp_method_t *method)
{
    if (method->id == AMQP_BASIC_RETURN_METHOD)
        messenger_tell(run, "undelivered",
                       json_pack("{s:s}", "reason", "no conductor has a queue for " CONDUCTOR_TOPIC));
    return 0;
}

static int turn(Run *run)
{
    static const BrokerHandlers handlers = {delivered, answered};
    return broker_turn(run, &handlers, -1);
}

const Role sysinv_amqp_role = {ROLE_SYSINV_AMQP, open_sysinv, close_sysinv, obey, turn};
