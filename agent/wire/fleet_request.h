/* What an operator signs: a request, a standing request, or its withdrawal. It names classes and hosts, and
 * its message has no room for code, data or a path. */
#pragma once

#include "base/map.h"
#include "request/request.h"
#include "wire/key.h"
#include "wire/target.h"

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)
/* The broker keeps requests a little longer than this. */
#define FLEET_REQUEST_LIFETIME_DAYS_MAX 30
#define STANDING_NAME_SIZE_MAX 64

typedef struct FleetRequest {
    const char *id; /* The same in each wave of one rollout. */
    int64_t issued_ms;
    Request request; /* Only its classes, config uuid, wish for a reboot and dry run travel. */
    Target target;

    /* Of an ordinary request only, as is a dry run. */
    int64_t expires_ms;
    /* From the name of each host that it is for to that host's instance, so no later host can take it. */
    const json_t *addressees;

    /* Of a standing request only. Of those with one name, the last issued is the one that counts. */
    const char *standing; /* Its name; NULL for an ordinary request. */
    bool withdrawn;
    PublicKey signer; /* From fleet_request_open_standing. */
} FleetRequest;

/* KIND_REQUEST or KIND_STANDING. */
const char *fleet_request_kind(const FleetRequest *sent);
json_t *fleet_request_to_json(Run *run, const FleetRequest *sent);
/* The request points into the payload. A field that this version does not know is an error. */
int fleet_request_from_json(Run *run, Str kind, json_t *payload, FleetRequest *ret_sent);
/* Reads an envelope that must be a standing request, signed by one of these keys. */
int fleet_request_open_standing(Run *run, Str text, const char *fleet, const Keyring *trusted,
                                FleetRequest *ret_sent);

/* The same for every request for these classes under this uuid. */
const char *fleet_request_work_digest(Run *run, const char *config_uuid, const StrList *classes);

/* Puts a standing request or withdrawal into a map from names to FleetRequest, unless a later one is
 * there. */
void fleet_request_file_standing(Run *run, Map *by_name, const FleetRequest *sent);
