/* The digests by which one run recognises the steps of another, when a refresh is owed between them. */
#pragma once

#include "apply/agenda.h"
#include "request/request.h"

typedef struct RefreshKeys {
    Agenda *agenda;
    const char *manifest; /* With links resolved; NULL if the run has none, or runs code. */
    Str scope;            /* Stands for the run's manifest or code. */
    Map is_own;           /* From a source's path to itself if it is a part of the manifest, or to NULL. */
} RefreshKeys;

RefreshKeys refresh_keys_make(Run *run, Agenda *agenda, const Request *request);

/* Of a step that changes: the same in whichever class or manifest it is declared, and whatever value it sets.
 * Namesakes that manage different things, such as settings in two sections, have different keys. */
Str refresh_key_of_cause(Run *run, const Resource *step);
/* The part of that key which such namesakes share. */
Str refresh_key_name_part(Str cause);
/* Of a step that is refreshed: its path. What a manifest declares itself differs from its namesakes in other
 * manifests, whereas a step of a module's or a YAML class is the same whatever includes it. */
Str refresh_key_of_target(Run *run, RefreshKeys *keys, const Resource *step);
/* Of the class that such a step is in, told from its namesakes in the same way. */
Str refresh_key_of_class(Run *run, RefreshKeys *keys, const Resource *step);
