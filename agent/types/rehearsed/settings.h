/* What apt's own method for HTTP would make of apt's settings and of auth.conf. */
#pragma once

#include "base/map.h"
#include "sys/http.h"

#define APT_AUTH_SIZE_MAX MIB

/* Names are without regard to case. */
typedef struct AptSettings {
    Map values;
} AptSettings;

/* Takes one "NAME=VALUE" as apt sends it to a method, with %XX for some bytes. */
void apt_settings_add(Run *run, AptSettings *settings, Str item);
/* The URL with the login that the text of an auth.conf has for it; or empty if it has none. */
Str apt_settings_add_login(Run *run, Str auth_conf, Str url);
/* Sets the request's URL and settings. `proxy` is the one that apt has chosen for this URL, or empty. */
int apt_settings_route(Run *run, const AptSettings *settings, Str url, Str proxy, HttpRequest *request);
