/* What apt has on offer. Nothing here changes the host. */
#pragma once

#include "types/package/provider.h"

/* Without it, apt takes an unknown name that has a dot or a plus sign for a regular expression. */
#define APT_EXACT_NAMES "-o", "APT::Cmd::Pattern-Only=true"

typedef struct Offers {
    Str architecture;      /* Empty for the host's own. */
    const char *candidate; /* The version that apt would install; or NULL. */
    TextList versions;     /* Those that it can fetch, highest first. None for a virtual or unknown name. */
    TextList barred;       /* Those of them that its preferences forbid. */
} Offers;

/* Adds those of the step's `install_options` that are settings, in a form that all apt's tools take. */
int offers_add_settings(Run *run, const Step *step, TextList *argv);
int offers_find(Run *run, const Step *step, const char *name, Offers *ret_offers);
/* The same for a step that wants the latest version. One call of apt-cache also answers for the next such
 * steps, unless a step changes something, or a command or Ruby runs, before their turn: that may update apt's
 * lists. */
int offers_find_latest(Run *run, const Step *step, const char *name, Offers *ret_offers);
/* Each version of each package that provides the name. */
int offers_find_substitutes(Run *run, const Step *step, const char *name, PackageList *ret_packages);
