/* Which hosts of a fleet a request is meant for. The operator and each host judge it by the same code. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* A host must have one of the personalities, be one of the hosts, and meet every selector.
 * An empty list asks nothing. */
typedef struct Target {
    StrList personalities;
    StrList hosts;     /* Names or uuids. */
    StrList selectors; /* "key=value" or "key!=value". */
} Target;

int target_check_selector(Run *run, Str selector);
bool target_matches(const Target *target, const HostConfig *host);
/* Whether one entry of `hosts` means this host. */
bool target_names_host(Str entry, const HostConfig *host);
/* For people: "personality worker, zone=a". */
const char *target_text(Run *run, const Target *target);

json_t *target_to_json(Run *run, const Target *target);
int target_from_json(Run *run, const json_t *json, Target *ret_target);
