#include "wire/shipment.h"
#include "site/store.h"

json_t *shipment_to_json(UNUSED Run *run, const Shipment *shipment)
{
    return json_pack("{s:s}", "digest", shipment->digest);
}

int shipment_from_json(Run *run, json_t *json, Shipment *ret_shipment)
{
    Shipment shipment = {0};
    if (json_unpack(json, "{s:s!}", "digest", &shipment.digest) < 0 ||
        !site_digest_is_valid(str_from(shipment.digest)))
        return error_set(run, NO_POS, "this version cannot read how it names its site");
    *ret_shipment = shipment;
    return 0;
}
