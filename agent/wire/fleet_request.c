#include "wire/fleet_request.h"
#include "wire/field.h"

#define ID_SIZE_MAX 64

/* Who may ask for what. A key that is only trusted names classes, and cancels its own requests. */
static const struct {
    const char *name;
    const char *power; /* NULL if any trusted key will do. */
} actions[] = {
    [ACTION_APPLY] = {"apply"},
    [ACTION_CHECK] = {"check"},
    [ACTION_CANCEL] = {"cancel"},
    [ACTION_ROLLBACK] = {"rollback", "to roll back"},
    [ACTION_WAIVE] = {"waive", "to waive a class"},
    [ACTION_LOG] = {"log", "to read a log"},
};

const char *fleet_request_action_name(Action action)
{
    return actions[action].name;
}

bool fleet_request_addresses(const FleetRequest *sent, const char *host, const char *instance)
{
    return str_is(str_from(field_text(sent->addressees, host)), instance);
}

const char *fleet_request_power(const FleetRequest *sent)
{
    if (sent->site.digest)
        return "to send a site";
    return actions[sent->undoable ? ACTION_ROLLBACK : sent->action].power;
}

int fleet_request_check_right(Run *run, const FleetRequest *sent, const Operators *operators)
{
    const char *power = fleet_request_power(sent);
    if (power && !keyring_find(&operators->admins, &sent->signer))
        return error_set(run, NO_POS, "it takes a key of admin_keys %s, and the key %s is not one", power,
                         key_label(run, &sent->signer));
    return 0;
}

const char *fleet_request_kind(const FleetRequest *sent)
{
    return sent->standing ? KIND_STANDING : KIND_REQUEST;
}

static json_t *true_or_absent(bool flag)
{
    return flag ? json_true() : NULL;
}

/* All that version 0.1 does not know, but for the site. */
static json_t *later_fields(Run *run, const FleetRequest *sent)
{
    return json_pack("{s:s*, s:o*, s:o*, s:o*, s:o*, s:s*, s:o*, s:o*, s:o*}", "action",
                     sent->action == ACTION_APPLY ? NULL : actions[sent->action].name, "force",
                     true_or_absent(sent->force), "gated", true_or_absent(sent->gated), "undoable",
                     true_or_absent(sent->undoable), "keeps_plan", true_or_absent(sent->keeps_plan), "plan",
                     sent->plan, "subjects",
                     sent->subjects.count ? json_from_str_list(run, &sent->subjects) : NULL, "reason",
                     sent->reason ? json_from_str(run, str_from(sent->reason)) : NULL, "run",
                     sent->run ? json_integer(sent->run) : NULL);
}

bool fleet_request_has_later_fields(Run *run, const FleetRequest *sent)
{
    json_auto_t *fields = later_fields(run, sent);
    return sent->site.digest || json_object_size(fields) > 0;
}

json_t *fleet_request_to_json(Run *run, const FleetRequest *sent)
{
    json_t *json =
        json_pack("{s:s, s:I, s:s, s:o, s:o, s:b}", "id", sent->id, "issued_ms", (json_int_t)sent->issued_ms,
                  "config_uuid", sent->request.config_uuid ?: "", "classes",
                  json_from_str_list(run, &sent->request.classes), "target",
                  target_to_json(run, &sent->target), "reboot_required", sent->request.reboot_required);
    if (sent->standing)
        json_object_update_new(json,
                               json_pack("{s:s, s:b}", "name", sent->standing, "withdrawn", sent->withdrawn));
    else
        json_object_update_new(json,
                               json_pack("{s:b, s:I, s:O}", "dry_run", sent->request.dry_run, "expires_ms",
                                         (json_int_t)sent->expires_ms, "addressees", sent->addressees));
    if (sent->site.digest)
        json_object_set_new(json, "site", shipment_to_json(run, &sent->site));
    json_object_update_new(json, later_fields(run, sent));
    return json;
}

static bool is_id(Str text)
{
    return fleet_name_is_valid(text, ID_SIZE_MAX);
}

static int read_action(Run *run, const char *name, Action *ret_action)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (str_is(str_from(name), actions[i].name)) {
            *ret_action = (Action)i;
            return 0;
        }
    }
    return error_set(run, NO_POS, "this version does not know the action '%s'", name);
}

/* To pass over a field that does not belong could make a dry run a real one. */
static bool fits_action(const FleetRequest *sent)
{
    const Request *request = &sent->request;
    bool has_subjects = sent->action == ACTION_CANCEL || sent->action == ACTION_ROLLBACK;
    FOR_EACH (subject, &sent->subjects)
        if (!is_id(*subject))
            return false;
    if (has_subjects != (sent->subjects.count > 0) || sent->run < 0 ||
        (sent->run && sent->action != ACTION_LOG) || (sent->action == ACTION_WAIVE) != (sent->reason != NULL))
        return false;
    if (sent->action == ACTION_APPLY)
        return (!sent->plan || (is_id(str_from(sent->plan)) && !request->dry_run)) &&
               (!sent->keeps_plan || request->dry_run);
    return !request->dry_run && !request->reboot_required && !sent->site.digest && !sent->gated &&
           !sent->undoable && !sent->keeps_plan && !sent->plan &&
           (!sent->force || sent->action == ACTION_ROLLBACK) &&
           (request->classes.count > 0) == (sent->action == ACTION_CHECK || sent->action == ACTION_WAIVE);
}

static bool fits_kind(const FleetRequest *sent)
{
    if (!sent->standing)
        return json_is_object(sent->addressees) && sent->expires_ms > 0 && !sent->withdrawn;
    return fleet_name_is_valid(str_from(sent->standing), STANDING_NAME_SIZE_MAX) && !sent->request.dry_run &&
           !sent->expires_ms && !sent->addressees && sent->action == ACTION_APPLY && !sent->force &&
           !sent->gated && !sent->undoable && !sent->plan;
}

int fleet_request_from_json(Run *run, Str kind, json_t *payload, FleetRequest *ret_sent)
{
    FleetRequest sent = {0};
    json_t *classes, *target, *addressees = NULL, *site = NULL, *subjects = NULL;
    const char *action = actions[ACTION_APPLY].name;
    json_int_t issued, expires = 0, number = 0;
    int flag;
    json_error_t problem;
    if (json_unpack_ex(payload, &problem, JSON_STRICT,
                       "{s:s, s:I, s:s, s:o, s:o, s:b, s?b, s?I, s?o, s?s, s?b,"
                       " s?s, s?o, s?b, s?b, s?b, s?b, s?s, s?o, s?s, s?I}",
                       "id", &sent.id, "issued_ms", &issued, "config_uuid", &sent.request.config_uuid,
                       "classes", &classes, "target", &target, "reboot_required", &flag, "dry_run", &flag,
                       "expires_ms", &expires, "addressees", &addressees, "name", &sent.standing, "withdrawn",
                       &flag, "action", &action, "site", &site, "force", &flag, "gated", &flag, "undoable",
                       &flag, "keeps_plan", &flag, "plan", &sent.plan, "subjects", &subjects, "reason",
                       &sent.reason, "run", &number) < 0)
        return error_set(run, NO_POS, "this version cannot read it: %s", problem.text);
    TRY(field_strings(run, payload, "classes", &sent.request.classes));
    TRY(target_from_json(run, target, &sent.target));
    TRY(read_action(run, action, &sent.action));
    if (site)
        TRY(shipment_from_json(run, site, &sent.site));
    if (subjects)
        TRY(field_strings(run, payload, "subjects", &sent.subjects));
    sent.issued_ms = issued;
    sent.expires_ms = expires;
    sent.addressees = addressees;
    sent.run = number;
    sent.request.reboot_required = field_flag(payload, "reboot_required");
    sent.request.dry_run = field_flag(payload, "dry_run");
    sent.withdrawn = field_flag(payload, "withdrawn");
    sent.force = field_flag(payload, "force");
    sent.gated = field_flag(payload, "gated");
    sent.undoable = field_flag(payload, "undoable");
    sent.keeps_plan = field_flag(payload, "keeps_plan");

    if (!fits_kind(&sent) || !fits_action(&sent) || !str_is(kind, fleet_request_kind(&sent)) || issued < 0 ||
        issued > WIRE_TIME_MS_MAX || !is_id(str_from(sent.id)))
        return error_set(run, NO_POS, "its fields do not make a request");
    if (!sent.standing && expires - issued > FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS)
        return error_set(run, NO_POS, "it would be valid for more than %d days",
                         FLEET_REQUEST_LIFETIME_DAYS_MAX);
    *ret_sent = sent;
    return 0;
}

int fleet_request_from_envelope(Run *run, const Envelope *envelope, json_t *payload, FleetRequest *ret_sent)
{
    TRY(fleet_request_from_json(run, envelope->kind, payload, ret_sent));
    ret_sent->signer = envelope->signer;
    ret_sent->envelope = envelope->text;
    return 0;
}

int fleet_request_open(Run *run, Str text, const char *fleet, const Operators *operators,
                       FleetRequest *ret_sent)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open_trusted(run, text, fleet, &operators->all, &envelope, &payload));
    if (!str_is(envelope.kind, KIND_REQUEST) && !str_is(envelope.kind, KIND_STANDING))
        return error_set(run, NO_POS, "it is not a request");
    return fleet_request_from_envelope(run, &envelope, payload, ret_sent);
}

int fleet_request_open_standing(Run *run, Str text, const char *fleet, const Operators *operators,
                                FleetRequest *ret_sent)
{
    TRY(fleet_request_open(run, text, fleet, operators, ret_sent));
    if (!ret_sent->standing)
        return error_set(run, NO_POS, "it is not a standing request");
    return fleet_request_check_right(run, ret_sent, operators);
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
