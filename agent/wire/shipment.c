#include "wire/shipment.h"
#include "base/base64.h"
#include "site/listing.h"

json_t *parcel_to_json(Parcel parcel)
{
    return json_pack("{s:s, s:I}", "hash", parcel.hash, "size", (json_int_t)parcel.size);
}

bool parcel_from_json(json_t *json, Parcel *ret_parcel)
{
    Parcel parcel;
    json_int_t size;
    if (json_unpack(json, "{s:s, s:I!}", "hash", &parcel.hash, "size", &size) < 0)
        return false;
    parcel.size = size;
    if (!parcel_is_valid(parcel) || (uint64_t)size > SITE_PACK_SIZE_MAX)
        return false;
    *ret_parcel = parcel;
    return true;
}

const ShippedDelta *shipment_find_delta(const Shipment *shipment, const char *base)
{
    FOR_EACH (delta, &shipment->deltas)
        if (strcmp(delta->base, base) == 0)
            return delta;
    return NULL;
}

static json_t *delta_to_json(Run *run, const ShippedDelta *delta)
{
    if (!delta->enclosed.len)
        return json_pack("{s:s, s:o}", "base", delta->base, "parcel", parcel_to_json(delta->parcel));
    return json_pack("{s:s, s:s}", "base", delta->base, "enclosed",
                     base64_encode(run, (const unsigned char *)delta->enclosed.ptr, delta->enclosed.len));
}

static bool delta_from_json(Run *run, json_t *json, ShippedDelta *ret_delta)
{
    ShippedDelta delta = {0};
    json_t *parcel = NULL;
    const char *enclosed = NULL;
    if (json_unpack(json, "{s:s, s?o, s?s!}", "base", &delta.base, "parcel", &parcel, "enclosed", &enclosed) <
            0 ||
        !site_digest_is_valid(str_from(delta.base)) || (parcel && enclosed) ||
        !(parcel ? parcel_from_json(parcel, &delta.parcel)
                 : base64_decode(run, str_from(enclosed), &delta.enclosed)))
        return false;
    *ret_delta = delta;
    return true;
}

json_t *shipment_to_json(Run *run, const Shipment *shipment)
{
    json_t *deltas = json_array();
    FOR_EACH (delta, &shipment->deltas)
        json_array_append_new(deltas, delta_to_json(run, delta));
    return json_pack("{s:s, s:o, s:s, s:o}", "digest", shipment->digest, "pack",
                     parcel_to_json(shipment->pack), "pack_of", shipment->pack_of, "deltas", deltas);
}

static bool read_deltas(Run *run, const json_t *deltas, Shipment *shipment)
{
    if (!json_is_array(deltas) || json_array_size(deltas) > SHIPMENT_DELTAS_MAX)
        return false;
    for (size_t i = 0; i < json_array_size(deltas); i++) {
        ShippedDelta delta;
        if (!delta_from_json(run, json_array_get(deltas, i), &delta))
            return false;
        vec_push(run, &shipment->deltas, delta);
    }
    return true;
}

int shipment_from_json(Run *run, json_t *json, Shipment *ret_shipment)
{
    Shipment shipment = {0};
    json_t *pack, *deltas;
    if (json_unpack(json, "{s:s, s:o, s:s, s:o!}", "digest", &shipment.digest, "pack", &pack, "pack_of",
                    &shipment.pack_of, "deltas", &deltas) < 0 ||
        !site_digest_is_valid(str_from(shipment.digest)) || !parcel_from_json(pack, &shipment.pack) ||
        !read_deltas(run, deltas, &shipment) ||
        (strcmp(shipment.pack_of, shipment.digest) != 0 && !shipment_find_delta(&shipment, shipment.pack_of)))
        return error_set(run, NO_POS, "this version cannot read how it names its site");
    *ret_shipment = shipment;
    return 0;
}

static Parcel parcel_copy(Run *run, Parcel parcel)
{
    return (Parcel){.hash = str_c(run, str_from(parcel.hash)), .size = parcel.size};
}

Shipment shipment_copy(Run *run, const Shipment *shipment)
{
    Shipment copy = {.digest = str_c(run, str_from(shipment->digest)),
                     .pack = parcel_copy(run, shipment->pack),
                     .pack_of = str_c(run, str_from(shipment->pack_of))};
    FOR_EACH (delta, &shipment->deltas)
        vec_push(run, &copy.deltas,
                 (ShippedDelta){.base = str_c(run, str_from(delta->base)),
                                .enclosed = str_copy(run, delta->enclosed),
                                .parcel = parcel_copy(run, delta->parcel)});
    return copy;
}

const char *shipment_size_text(Run *run, int64_t size)
{
    return (size_t)size < MIB ? text_format(run, "%.1f KiB", (double)size / KIB)
                              : text_format(run, "%.1f MiB", (double)size / MIB);
}
