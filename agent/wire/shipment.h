/* How a request names a site. */
#pragma once

#include "base/json.h"

typedef struct Shipment {
    const char *digest; /* Of the site; NULL if the request names none. */
} Shipment;

json_t *shipment_to_json(Run *run, const Shipment *shipment);
/* It points into the JSON. */
int shipment_from_json(Run *run, json_t *json, Shipment *ret_shipment);
