/* What clients may say. The listener makes these checks, and the supervisor makes them again. */
#pragma once

#include "base/json.h"
#include "request/request.h"

#define REQUEST_SIZE_MAX (256 * KIB)
#define REQUEST_DEPTH_MAX 32
#define REQUEST_CLASSES_MAX 1000

#define METHOD_APPLY_NAME "config_apply_runtime_manifest"

/* Each has a row in protocol.c, which reads its arguments, and in daemon/methods.c, which carries it out. */
typedef enum Method {
    METHOD_APPLY,
    METHOD_REQUEST_STATUS,
    METHOD_STATUS,
    METHOD_ALARMS,
    METHOD_COUNT
} Method;

/* It points into the message that it was read from. */
typedef struct Call {
    Method method;
    bool wait;
    const char *delivery_id; /* Or NULL. */
    const json_t *args;      /* Of METHOD_APPLY. */
    int64_t request;         /* Of METHOD_REQUEST_STATUS. */
} Call;

/* Which hosts a config_apply_runtime_manifest is for, and where its data is. */
typedef struct Addressing {
    bool names_personalities; /* If so, an empty list matches no host. */
    StrList personalities, host_uuids;
    const char *puppet_path; /* Or NULL. */
} Addressing;

/* The listener's work: a client's line becomes a new message for the supervisor. Its type is "call", with
 * only the members that a Call needs; "refusal", with a "message"; or "blank". */
json_t *protocol_translate(Run *run, Str line);

int protocol_read_call(Run *run, const json_t *message, Call *ret_call);
/* The arguments of METHOD_APPLY, which give a request its classes, config uuid and wish for a reboot. */
int protocol_read_apply(Run *run, const json_t *args, Request *ret_request, Addressing *ret_addressing);
const char *protocol_method_name(Method method);
