/* What a run reads of its site: data, manifests and module files, each known by a digest of its content. From
 * that the agent can tell later whether the same request would read the same again.
 *
 * The functions that note do nothing in a run that has not called inputs_start. None fails: what cannot be
 * examined is noted as such. Of a path that is noted twice, the first counts. */
#pragma once

#include "base/run.h"

/* A larger file that a step copies is known by its size, inode and time of change, so that it is not read
 * once more. */
#define INPUTS_COPIED_SIZE_MAX (1 * MIB)
/* The budget for answering one request, with 4 KiB counted for each. */
#define INPUTS_CHECK_SIZE_MAX (64 * MIB)

/* Begins an empty record, in place of any earlier one. */
void inputs_start(Run *run);

/* The folder that `path` leads to, for the rest of the run. Each link is followed once a run, so all paths
 * that go through `current -> release-7` stay in one release. A path with no link in it, or one that root
 * cannot trust, comes back as it is. What is noted below the folder is remembered under `path`. */
const char *inputs_pin(Run *run, const char *path);

/* The absolute path by which the site names this one, which may be below a pinned folder. */
const char *inputs_site_name(Run *run, const char *path);

/* A file that was read; `text` is NULL if there was none. */
void inputs_note_text(Run *run, const char *path, const Str *text);
/* What a program printed. No check can tell that it would print the same again, so it counts as changed. */
void inputs_note_answer(Run *run, const char *label, Str text);

typedef enum InputKind {
    INPUT_TEXT = 'f',          /* A file's content, or its absence. */
    INPUT_SOURCE = 's',        /* What a step copies from the host, with its mode. */
    INPUT_MODULE_SOURCE = 'm', /* The same from a module, or anything else that no recompile would notice. */
    INPUT_PRESENCE = 'e',      /* Whether something is there. */
    INPUT_NAMES = 'n',         /* The names in a folder. */
    INPUT_TREE = 't',          /* The names in it, and in all folders below. */
    INPUT_LINKS = 'l',         /* Where the path leads. */
} InputKind;

/* Looks at the path now. */
void inputs_note(Run *run, InputKind kind, const char *path);
/* As io_exists. That nothing is there is noted; whoever reads what is there notes that. */
bool inputs_exists(Run *run, const char *path);

/* In hexadecimal. It is the same for the same content in any folder. */
const char *inputs_digest(Run *run);
/* All that was noted, as bytes to store. */
Str inputs_pack(Run *run);
/* Only what lies in a pinned folder, and so is the site's and not the host's. */
Str inputs_pack_site(Run *run);

typedef struct NotedInput {
    InputKind kind;
    const char *path; /* As the site names it. */
    Str digest;
} NotedInput;

typedef VEC(NotedInput) NotedInputs;

/* All that was noted so far; none if the run notes nothing. */
NotedInputs inputs_list(Run *run);

typedef struct InputChanges {
    const char *first;         /* The path of an input that is no longer as it was; NULL if all are. */
    const char *module_source; /* The same, of the kind INPUT_MODULE_SOURCE. */
    bool too_large;            /* Not all could be checked. */
} InputChanges;

/* Compares packed inputs with what their paths lead to now. It takes the bytes that it reads off *budget. */
InputChanges inputs_check(Run *run, Str packed, size_t *budget);
