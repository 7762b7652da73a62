/* The hosts of a fleet, as the records of its `hosts` stream add up.
 *
 * The first machine key to claim a name holds it, until that key names its successor or an operator has the
 * host forgotten. With `host_keys`, only the keys listed for a name can hold it. */
#pragma once

#include "base/map.h"
#include "wire/key.h"
#include "wire/report.h"

typedef struct Member {
    Identity identity;
    PublicKey key;
    Keyring retired;
    const char *doubt; /* Why this name cannot be believed, or NULL. */
    bool forgotten;
    bool has_report;
    Report report; /* The latest. */
} Member;

typedef struct Roster {
    const char *fleet;
    const Keyring *operators; /* Who may have a host forgotten. */
    const Keyring *host_keys; /* Or NULL. */
    Map members;              /* From a name to a Member. */
    Map forgettings;          /* Each counts once, however often it is replayed. */
} Roster;

typedef VEC(Member *) Members;

/* These keep pointers into the text, which must live in the run. A record that fails changes nothing. */
int roster_add_record(Run *run, Roster *roster, Str text);
/* Fails unless the member's own key signed the report. */
int roster_add_report(Run *run, const Roster *roster, Member *member, Str text, Report *ret_report);

/* NULL if it is unknown or forgotten. */
Member *roster_find(const Roster *roster, Str name);
/* In the order of their names, with worker-2 before worker-10. */
Members roster_members(Run *run, const Roster *roster);
