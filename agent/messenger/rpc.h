/* A call or a reply of sysinv's RPC, apart from how it travels. oslo.h and zerorpc.h are the two ways. */
#pragma once

#include "base/json.h"

#define RPC_NAME_SIZE_MAX 255
#define RPC_CONTEXT_SIZE_MAX (64 * KIB)

/* All of it lives in the run that read it. */
typedef struct RpcMessage {
    const char *id;     /* The same in a second delivery; or NULL. */
    const char *method; /* NULL in a reply. */
    json_t *args;       /* An object. */
    json_t *context;    /* {"type", "data"}, with its token; or NULL. */
    /* In a call that wants an answer, what the answer must cite. In a reply, what it cites. Or NULL. */
    const char *correlation;
    const char *reply_queue; /* AMQP only. */
    bool is_last;            /* Of a reply: no other part follows. */
    const char *failure;     /* Of a reply, or NULL. */
} RpcMessage;
