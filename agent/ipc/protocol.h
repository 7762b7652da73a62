/* What clients may say. The listener makes these checks, and the supervisor makes them again. */
#pragma once

#include "base/json.h"

#define REQUEST_SIZE_MAX (256 * KIB)
#define REQUEST_DEPTH_MAX 32
#define REQUEST_CLASSES_MAX 1000

#define METHOD_APPLY_NAME "config_apply_runtime_manifest"

typedef enum Method { METHOD_APPLY, METHOD_REQUEST_STATUS, METHOD_STATUS, METHOD_ALARMS } Method;

/* It points into the message that it was read from. */
typedef struct Call {
    Method method;
    bool wait;
    const char *delivery_id; /* Or NULL. */
    const json_t *args;      /* Of METHOD_APPLY. */
    int64_t request;         /* Of METHOD_REQUEST_STATUS. */
} Call;

/* The arguments of config_apply_runtime_manifest. */
typedef struct ApplyArgs {
    const char *config_uuid;
    const json_t *config_dict;
    StrList classes;
    bool names_personalities; /* If so, an empty list matches no host. */
    StrList personalities, host_uuids;
    const char *puppet_path; /* Or NULL. */
    bool reboot_required;
} ApplyArgs;

/* The listener's work: a client's line becomes a new message for the supervisor. Its type is "call", with
 * only the members that a Call needs; "refusal", with a "message"; or "blank". */
json_t *protocol_translate(Run *run, Str line);

int protocol_read_call(Run *run, const json_t *message, Call *ret_call);
int protocol_read_apply(Run *run, const json_t *args, ApplyArgs *ret_apply);
