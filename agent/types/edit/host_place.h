/* The resolver answers with the first line that has a name, be that its first name or an alias. Lines of
 * other entries are never changed, so a `host` takes effect by where its own line stands. */
#pragma once

#include "types/text_edit.h"

typedef struct HostPlace {
    const char *start; /* In the text before the edit: of the line that it replaces or goes above. NULL for
                          the end. */
    Str passed;        /* The name of the entry that it must move past; or empty. */
    bool is_up;
} HostPlace;

/* `current` is the entry's first line, or NULL. Fails if every place would hide this entry or another
 * declared one. */
int host_choose_place(Run *run, const Step *step, const TextEdit *edit, const HostsEntry *wanted,
                      const HostsLine *current, HostPlace *ret_place);
/* For the edited text. A program that asks for all of a name's addresses gets them in an order of its own. */
void host_warn_of_rivals(Run *run, const Step *step, const TextEdit *edit, Str name, Str address);
