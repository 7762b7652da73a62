/* How a request names a site, and the parcels on the broker from which a host can make it. */
#pragma once

#include "base/json.h"
#include "wire/parcel.h"

#define SHIPMENT_DELTAS_MAX 5
/* A delta up to this size travels in the request. To fetch it would cost each host a connection. */
#define SHIPMENT_ENCLOSED_SIZE_MAX (8 * KIB)

/* What a host that has the site `base` lacks. */
typedef struct ShippedDelta {
    const char *base;
    Str enclosed;  /* The delta itself; or empty. */
    Parcel parcel; /* Where it is otherwise. */
} ShippedDelta;

typedef struct Shipment {
    const char *digest; /* Of the site; NULL if the request names none. */
    Parcel pack;
    const char *pack_of;      /* The site that it holds: this one, or else the base of one of the deltas. */
    VEC(ShippedDelta) deltas; /* The most widely useful first. */
} Shipment;

/* Or NULL. */
const ShippedDelta *shipment_find_delta(const Shipment *shipment, const char *base);

json_t *shipment_to_json(Run *run, const Shipment *shipment);
/* It points into the JSON. */
int shipment_from_json(Run *run, json_t *json, Shipment *ret_shipment);
Shipment shipment_copy(Run *run, const Shipment *shipment);
/* "5.1 MiB", for messages. */
const char *shipment_size_text(Run *run, int64_t size);

json_t *parcel_to_json(Parcel parcel);
/* False unless it is a parcel of a size that a site can have. It points into the JSON. */
bool parcel_from_json(json_t *json, Parcel *ret_parcel);
