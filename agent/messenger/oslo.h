/* The bodies of sysinv's AMQP messages, in the form that oslo.messaging has too. */
#pragma once

#include "messenger/rpc.h"

#define OSLO_CONTENT_TYPE "application/json"

/* Takes a body with its envelope or without. */
int oslo_decode(Run *run, Str body, RpcMessage *ret_message);
/* It uses the message's method, args, context and correlation. */
Str oslo_encode_call(Run *run, const RpcMessage *call);
/* `failure` is from sysinv_exception, or NULL. */
Str oslo_encode_reply(Run *run, const char *correlation, json_t *failure, bool is_last);
