/* What an operator signs: a request, a standing request, or its withdrawal. It names classes, hosts and
 * perhaps a site's digest, and its message has no room for code, data or a path.
 *
 * A host refuses a field that it does not know. So a field is sent only where it asks for something, and a
 * request that a host of version 0.1 can honour has the form that it knows. */
#pragma once

#include "base/map.h"
#include "request/request.h"
#include "wire/envelope.h"
#include "wire/operators.h"
#include "wire/shipment.h"
#include "wire/target.h"

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)
/* The broker keeps requests a little longer than this. */
#define FLEET_REQUEST_LIFETIME_DAYS_MAX 30
#define STANDING_NAME_SIZE_MAX 64
/* A dry run whose id ends so gets its plan back sealed. Hosts of version 0.1 would refuse that as a field. */
#define FLEET_REQUEST_SEALED_SUFFIX ".sealed"

typedef enum Action {
    ACTION_APPLY,
    ACTION_CHECK,    /* Runs the classes as a check of health. */
    ACTION_CANCEL,   /* Withdraws the subjects, where they have not begun. Every host heeds it. */
    ACTION_ROLLBACK, /* The same on its addressees, who also undo what the subjects did. */
    ACTION_WAIVE,    /* Lets the classes off. */
    ACTION_LOG,      /* Asks for a run's log. */
} Action;

typedef struct FleetRequest {
    const char *id; /* The same in each wave of one rollout. */
    int64_t issued_ms;
    Request request; /* Only its classes, config uuid, wish for a reboot and dry run travel. */
    Target target;
    Shipment site;

    /* Of an ordinary request only, as is a dry run. */
    Action action;
    int64_t expires_ms;
    /* From the name of each host that it is for to that host's instance, so no later host can take it. */
    const json_t *addressees;
    bool force;         /* To apply what is in place already, or to roll back over later changes. */
    bool gated;         /* Checks of health will follow, so a host that knows none must not apply it. */
    bool undoable;      /* A rollback may follow, so a host that would refuse that must not apply it. */
    bool keeps_plan;    /* The host keeps this dry run's plan. */
    const char *plan;   /* The id of the dry run whose plan binds it; or NULL. */
    StrList subjects;   /* The ids of the requests to cancel or roll back. */
    const char *reason; /* For a waiver. */
    int64_t run;        /* Whose log is wanted; 0 for the latest. */

    /* Of a standing request only. Of those with one name, the last issued is the one that counts. */
    const char *standing; /* Its name; NULL for an ordinary request. */
    bool withdrawn;

    /* Of one that was read from an envelope. */
    PublicKey signer;
    Str envelope;
} FleetRequest;

const char *fleet_request_action_name(Action action);
/* KIND_REQUEST or KIND_STANDING. */
const char *fleet_request_kind(const FleetRequest *sent);
json_t *fleet_request_to_json(Run *run, const FleetRequest *sent);
/* Whether it has a field that a host of version 0.1 refuses. */
bool fleet_request_has_later_fields(Run *run, const FleetRequest *sent);
/* The request points into the payload. A field that this version does not know is an error. */
int fleet_request_from_json(Run *run, Str kind, json_t *payload, FleetRequest *ret_sent);
/* The same for an envelope that is open. */
int fleet_request_from_envelope(Run *run, const Envelope *envelope, json_t *payload, FleetRequest *ret_sent);
/* Reads an envelope that one of these keys has signed, and that must hold a request of either kind. It points
 * into the text. Whether that key may ask for this is not judged. */
int fleet_request_open(Run *run, Str text, const char *fleet, const Operators *operators,
                       FleetRequest *ret_sent);
/* The same for a standing request, which the key must be allowed to make. */
int fleet_request_open_standing(Run *run, Str text, const char *fleet, const Operators *operators,
                                FleetRequest *ret_sent);

/* Whether an ordinary request is for this instance of the host. */
bool fleet_request_addresses(const FleetRequest *sent, const char *host, const char *instance);
/* What it asks for that takes a key of admin_keys, such as "to send a site"; or NULL. */
const char *fleet_request_power(const FleetRequest *sent);
/* Fails if it asks for such a thing, and its signer is not among the admins. */
int fleet_request_check_right(Run *run, const FleetRequest *sent, const Operators *operators);

/* The same for every request for these classes under this uuid. */
const char *fleet_request_work_digest(Run *run, const char *config_uuid, const StrList *classes);

/* Puts a standing request or withdrawal into a map from names to FleetRequest, unless a later one is
 * there. */
void fleet_request_file_standing(Run *run, Map *by_name, const FleetRequest *sent);
