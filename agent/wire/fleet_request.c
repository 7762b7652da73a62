#include "wire/fleet_request.h"
#include "wire/envelope.h"
#include "wire/field.h"

#define ID_SIZE_MAX 64

const char *fleet_request_kind(const FleetRequest *sent)
{
    return sent->standing ? KIND_STANDING : KIND_REQUEST;
}

json_t *fleet_request_to_json(Run *run, const FleetRequest *sent)
{
    json_t *json = json_pack(
        "{s:s, s:I, s:s, s:o, s:o, s:b}", "id", sent->id, "issued_ms", (json_int_t)sent->issued_ms,
        "config_uuid", sent->request.config_uuid, "classes", json_from_str_list(run, &sent->request.classes),
        "target", target_to_json(run, &sent->target), "reboot_required", sent->request.reboot_required);
    if (sent->standing)
        json_object_update_new(json,
                               json_pack("{s:s, s:b}", "name", sent->standing, "withdrawn", sent->withdrawn));
    else
        json_object_update_new(json,
                               json_pack("{s:b, s:I, s:O}", "dry_run", sent->request.dry_run, "expires_ms",
                                         (json_int_t)sent->expires_ms, "addressees", sent->addressees));
    return json;
}

int fleet_request_from_json(Run *run, Str kind, json_t *payload, FleetRequest *ret_sent)
{
    FleetRequest sent = {0};
    json_t *classes, *target, *addressees = NULL;
    json_int_t issued, expires = 0;
    int reboot_required, dry_run = 0, withdrawn = 0;
    json_error_t problem;
    if (json_unpack_ex(
            payload, &problem, JSON_STRICT, "{s:s, s:I, s:s, s:o, s:o, s:b, s?b, s?I, s?o, s?s, s?b}", "id",
            &sent.id, "issued_ms", &issued, "config_uuid", &sent.request.config_uuid, "classes", &classes,
            "target", &target, "reboot_required", &reboot_required, "dry_run", &dry_run, "expires_ms",
            &expires, "addressees", &addressees, "name", &sent.standing, "withdrawn", &withdrawn) < 0)
        return error_set(run, NO_POS, "this version cannot read it: %s", problem.text);
    TRY(field_strings(run, payload, "classes", &sent.request.classes));
    TRY(target_from_json(run, target, &sent.target));

    bool fits_kind = sent.standing ? fleet_name_is_valid(str_from(sent.standing), STANDING_NAME_SIZE_MAX) &&
                                         !dry_run && !expires && !addressees
                                   : json_is_object(addressees) && expires > 0 && !withdrawn;
    if (!fits_kind || !str_is(kind, fleet_request_kind(&sent)) || issued < 0 || issued > WIRE_TIME_MS_MAX ||
        !fleet_name_is_valid(str_from(sent.id), ID_SIZE_MAX))
        return error_set(run, NO_POS, "its fields do not make a request");
    if (!sent.standing && expires - issued > FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS)
        return error_set(run, NO_POS, "it would be valid for more than %d days",
                         FLEET_REQUEST_LIFETIME_DAYS_MAX);

    sent.issued_ms = issued;
    sent.expires_ms = expires;
    sent.addressees = addressees;
    sent.request.reboot_required = reboot_required;
    sent.request.dry_run = dry_run;
    sent.withdrawn = withdrawn;
    *ret_sent = sent;
    return 0;
}

int fleet_request_open_standing(Run *run, Str text, const char *fleet, const Keyring *trusted,
                                FleetRequest *ret_sent)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open_trusted(run, text, fleet, trusted, &envelope, &payload));
    if (!str_is(envelope.kind, KIND_STANDING))
        return error_set(run, NO_POS, "it is not a standing request");
    TRY(fleet_request_from_json(run, envelope.kind, payload, ret_sent));
    ret_sent->signer = envelope.signer;
    return 0;
}

const char *fleet_request_work_digest(Run *run, const char *config_uuid, const StrList *classes)
{
    StrList sorted = {0};
    FOR_EACH (name, classes)
        vec_push(run, &sorted, *name);
    str_list_sort(&sorted);
    return wire_digest(run,
                       str_format(run, "%s %.*s", config_uuid, STR_ARG(str_join(run, &sorted, STR(" ")))));
}

void fleet_request_file_standing(Run *run, Map *by_name, const FleetRequest *sent)
{
    const FleetRequest *known = map_get(by_name, str_from(sent->standing));
    if (known && known->issued_ms >= sent->issued_ms)
        return;
    FleetRequest *copy = NEW(run, FleetRequest);
    *copy = *sent;
    map_set(run, by_name, str_from(copy->standing), copy);
}
