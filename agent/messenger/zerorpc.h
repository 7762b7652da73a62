/* The events of StarlingX's patched zerorpc: [header, name, args, kwargs], in MessagePack. */
#pragma once

#include "messenger/rpc.h"

int zerorpc_decode(Run *run, Str frame, RpcMessage *ret_message);
/* It uses the message's method, args, context and correlation. */
Str zerorpc_encode_call(Run *run, const RpcMessage *call);
Str zerorpc_encode_result(Run *run, const char *correlation, json_t *result);
Str zerorpc_encode_error(Run *run, const char *correlation, const char *class_name, const char *message);
