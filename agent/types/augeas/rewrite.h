/* What a step's commands make of files' texts. It reads nothing of the host, and changes nothing. */
#pragma once

#include "types/augeas/lenses.h"

typedef struct Script {
    Str context;
    TreeCommandList commands;
    const TreeTest *test; /* Or NULL. */
    Reach reach;
    bool is_hidden; /* No message may quote a command. */
} Script;

typedef struct Document {
    StrList names; /* Its path below the root. */
    bool existed;
    Str before;
    /* The rest is the result. */
    bool exists;
    Str after;
    StrList held_lines; /* Those of `after` that hold a value which the script sets. */
    const char *lens, *node;
    const Error *fault; /* Why it could not be read as a tree; or NULL. */
} Document;

typedef VEC(const Error *) ErrorList;

typedef struct Rewrite {
    /* The caller gives those that exist and are within reach. Those that the commands make are added. */
    VEC(Document) documents;
    bool ran;           /* The test held. */
    ErrorList failures; /* Commands that had no effect, where Puppet would go on. */
} Rewrite;

int rewrite_run(Run *run, const Lenses *lenses, const Script *script, Rewrite *rewrite);

static inline bool document_changes(const Document *document)
{
    return document->exists != document->existed || !str_equal(document->before, document->after);
}
