/* sysinv's messages in both encodings. What is read must survive being written and read again. */
#include "messenger/oslo.h"
#include "messenger/zerorpc.h"
#include "wire/sysinv.h"

#include <stdlib.h>

#define ARRAY_32 0xdd
#define MAP_32 0xdf

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* msgpack-c reserves address space for the count that a container claims, and never touches it if the items
 * are not there. The fuzzer would take that for running out of memory. */
static bool may_claim_millions(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i + 2 < size; i++)
        if ((data[i] == ARRAY_32 || data[i] == MAP_32) && (data[i + 1] || data[i + 2]))
            return true;
    return false;
}

static void try_encoding(Run *run, Str bytes, int (*decode)(Run *, Str, RpcMessage *),
                         Str (*encode)(Run *, const RpcMessage *))
{
    RpcMessage message, again;
    if (decode(run, bytes, &message) < 0 || !message.method)
        return;
    message.correlation = "1";
    if (decode(run, encode(run, &message), &again) < 0 || !json_equal(message.args, again.args))
        abort();

    json_auto_t *context = sysinv_context_without_secrets(message.context);
    if (json_is_string(json_object_get(json_object_get(context, "data"), "auth_token")))
        abort();
    const json_t *config_dict = json_object_get(message.args, "config_dict");
    json_decref(sysinv_success_call(run, "host", sysinv_runtime_uuid(run, message.method), config_dict));
    json_decref(sysinv_failure_call(run, "host", config_dict, bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str bytes = {(const char *)data, size};
    try_encoding(&run, bytes, oslo_decode, oslo_encode_call);
    if (!may_claim_millions(data, size))
        try_encoding(&run, bytes, zerorpc_decode, zerorpc_encode_call);
    return 0;
}
