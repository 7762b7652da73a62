#include "wire/fleet_request.h"
#include "wire/envelope.h"
#include "wire/field.h"

#define ID_SIZE_MAX 64

const char *order_kind(const FleetOrder *order)
{
    return order->standing ? KIND_STANDING : KIND_REQUEST;
}

json_t *order_to_json(Run *run, const FleetOrder *order)
{
    json_t *json = json_pack("{s:s, s:I, s:s, s:o, s:o, s:b}", "id", order->id, "issued_ms",
                             (json_int_t)order->issued_ms, "config_uuid", order->config_uuid, "classes",
                             json_from_str_list(run, &order->classes), "target",
                             target_to_json(run, &order->target), "reboot_required", order->reboot_required);
    if (order->standing)
        json_object_update_new(
            json, json_pack("{s:s, s:b}", "name", order->standing, "withdrawn", order->withdrawn));
    else
        json_object_update_new(json,
                               json_pack("{s:b, s:I, s:O}", "dry_run", order->dry_run, "expires_ms",
                                         (json_int_t)order->expires_ms, "addressees", order->addressees));
    return json;
}

int order_from_json(Run *run, Str kind, json_t *payload, FleetOrder *ret_order)
{
    FleetOrder order = {0};
    json_t *classes, *target, *addressees = NULL;
    json_int_t issued, expires = 0;
    int reboot_required, dry_run = 0, withdrawn = 0;
    json_error_t problem;
    if (json_unpack_ex(
            payload, &problem, JSON_STRICT, "{s:s, s:I, s:s, s:o, s:o, s:b, s?b, s?I, s?o, s?s, s?b}", "id",
            &order.id, "issued_ms", &issued, "config_uuid", &order.config_uuid, "classes", &classes, "target",
            &target, "reboot_required", &reboot_required, "dry_run", &dry_run, "expires_ms", &expires,
            "addressees", &addressees, "name", &order.standing, "withdrawn", &withdrawn) < 0)
        return error_set(run, NO_POS, "this version cannot read it: %s", problem.text);
    TRY(field_strings(run, payload, "classes", &order.classes));
    TRY(target_from_json(run, target, &order.target));

    bool fits_kind = order.standing ? fleet_name_is_valid(str_from(order.standing), STANDING_NAME_SIZE_MAX) &&
                                          !dry_run && !expires && !addressees
                                    : json_is_object(addressees) && expires > 0 && !withdrawn;
    if (!fits_kind || !str_is(kind, order_kind(&order)) || issued < 0 || issued > WIRE_TIME_MS_MAX ||
        !fleet_name_is_valid(str_from(order.id), ID_SIZE_MAX))
        return error_set(run, NO_POS, "its fields do not make a request");
    if (!order.standing && expires - issued > ORDER_LIFETIME_DAYS_MAX * DAY_MS)
        return error_set(run, NO_POS, "it would be valid for more than %d days", ORDER_LIFETIME_DAYS_MAX);

    order.issued_ms = issued;
    order.expires_ms = expires;
    order.addressees = addressees;
    order.reboot_required = reboot_required;
    order.dry_run = dry_run;
    order.withdrawn = withdrawn;
    *ret_order = order;
    return 0;
}

int order_open_standing(Run *run, Str text, const char *fleet, const Keyring *trusted, FleetOrder *ret_order)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open_trusted(run, text, fleet, trusted, &envelope, &payload));
    if (!str_is(envelope.kind, KIND_STANDING))
        return error_set(run, NO_POS, "it is not a standing request");
    TRY(order_from_json(run, envelope.kind, payload, ret_order));
    ret_order->signer = envelope.signer;
    return 0;
}

const char *order_work_digest(Run *run, const char *config_uuid, const StrList *classes)
{
    StrList sorted = {0};
    FOR_EACH (name, classes)
        vec_push(run, &sorted, *name);
    str_list_sort(&sorted);
    return wire_digest(run,
                       str_format(run, "%s %.*s", config_uuid, STR_ARG(str_join(run, &sorted, STR(" ")))));
}

void order_file_standing(Run *run, Map *by_name, const FleetOrder *order)
{
    const FleetOrder *known = map_get(by_name, str_from(order->standing));
    if (known && known->issued_ms >= order->issued_ms)
        return;
    FleetOrder *copy = NEW(run, FleetOrder);
    *copy = *order;
    map_set(run, by_name, str_from(copy->standing), copy);
}
