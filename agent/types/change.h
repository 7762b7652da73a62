/* What a step changes, or would. */
#pragma once

#include "base/run.h"

/* One difference between the host and the resource. */
typedef struct Change {
    const char *property; /* "content", "ensure", "returns". */
    const char *planned;  /* "would change from '0644' to '0600'". */
    const char *done;     /* Puppet's words: "mode changed '0644' to '0600'". */
    const char *path;     /* The file, where it is not the resource's own (as under `recurse`); or NULL. */
    Str diff;             /* Unified, or empty. The applier hides one that holds a secret. */
} Change;

/* The words for it in a log or a report: of a change that was made, or else of one that is only planned. */
const char *change_sentence(Run *run, const Change *change, bool made);
