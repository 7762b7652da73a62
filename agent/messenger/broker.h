/* The process's one connection to RabbitMQ, with one channel. Nothing here waits for an answer
 * unless it says so: answers come as events, and the broker's refusal of anything ends the connection. */
#pragma once

#include "base/json.h"
#include "messenger/rabbitmq.h"

/* It lives until its handler returns. */
typedef struct Delivery {
    Str consumer;
    uint64_t tag;
    bool redelivered;
    int64_t offset; /* In its stream, or -1. */
    Str body;       /* Empty if it is larger than MESSAGE_SIZE_MAX. */
} Delivery;

typedef struct BrokerHandlers {
    int (*delivered)(Run *run, const Delivery *delivery);
    /* Any other answer. For AMQP_BASIC_RETURN_METHOD the content is passed over. */
    int (*answered)(Run *run, const amqp_method_t *method);
} BrokerHandlers;

/* The settings are "url", "password", "heartbeat_seconds", and those of tls.h. */
int broker_open(Run *run, const json_t *settings);
void broker_close(void);
/* Whether the broker, short of disk or memory, has said that it takes no messages for now. */
bool broker_is_blocked(void);
/* Handles what has arrived. If nothing has, waits for the broker or the agent, for at most patience_ms unless
 * that is negative. */
int broker_turn(Run *run, const BrokerHandlers *handlers, int patience_ms);

/* Any method, with its struct: `broker_send(run, AMQP_BASIC_QOS_METHOD, &(amqp_basic_qos_t){...})`. */
int broker_send(Run *run, amqp_method_number_t id, void *fields);
/* While connecting: passes over other answers until this one comes. */
int broker_await(Run *run, amqp_method_number_t id);
/* Persistent, and returned if no queue takes it when it is `mandatory`. */
int broker_publish(Run *run, const char *exchange, const char *key, bool mandatory, const char *content_type,
                   Str body);
/* An empty message, on a channel of its own: it is not confirmed, and takes no number among those that are.
 */
int broker_publish_aside(Run *run, const char *queue);
/* Acknowledged by hand, with at most `prefetch` messages under way. `argument` may be NULL. */
int broker_consume(Run *run, const char *queue, const char *consumer, uint16_t prefetch,
                   amqp_table_entry_t *argument);
int broker_cancel(Run *run, const char *consumer);
int broker_acknowledge(Run *run, uint64_t tag);

Str broker_str(amqp_bytes_t bytes);
amqp_table_entry_t broker_text_argument(const char *name, const char *text);
amqp_table_entry_t broker_number_argument(const char *name, int64_t number);
