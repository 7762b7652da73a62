/* TLS for a connection to a broker. */
#pragma once

#include "base/json.h"
#include "messenger/rabbitmq.h"

/* A socket that will accept only a certificate for `host`, from the authority in the settings or else from
 * one of the system's. The settings hold "ca", "certificate" and "key" as PEM text, each optional. */
int tls_socket_new(Run *run, amqp_connection_state_t connection, const char *host, const json_t *settings,
                   amqp_socket_t **ret_socket);
/* Why TLS has just failed, or NULL if that is not known. */
const char *tls_failure(Run *run);
