/* How a request names its site, a parcel's records, and what a messenger may say with them. */
#include "ipc/channel.h"
#include "wire/field.h"
#include "wire/shipment.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_shipment(Run *run, Str text)
{
    json_t *json;
    Shipment shipment;
    if (wire_parse_object(run, text, &json) < 0 || shipment_from_json(run, json, &shipment) < 0)
        return;
    Shipment copy = shipment_copy(run, &shipment);
    ChunkReader reader = parcel_reader(copy.pack);
    if (!json_equal(json, wire_keep(run, shipment_to_json(run, &copy))) ||
        parcel_take(&reader, text, &(Str){0}))
        abort();
}

static void try_chunks(Run *run, Str text)
{
    Chunks chunks = parcel_cut(run, text, 0);
    ChunkReader reader = parcel_reader(chunks.parcel);
    Str content;
    if (parcel_take(&reader, text, &content) ||
        !parcel_take(&reader, parcel_record(run, &chunks, 0), &content) || !str_starts_with(text, content))
        abort();
}

static void try_channel(Run *run, Str text)
{
    Channel channel = {.fd = -1, .in = {.data = malloc(text.len), .end = text.len, .capacity = text.len}};
    memcpy(channel.in.data, text.ptr, text.len);
    for (json_t *message; channel_next(run, &channel, &message) > 0; json_decref(message))
        if (channel_attachment(message).len > text.len)
            abort();
    channel_close(&channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    if (!size)
        return 0;
    try_shipment(&run, text);
    try_chunks(&run, text);
    try_channel(&run, text);
    return 0;
}
