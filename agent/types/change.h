/* What a step changes, or would. A type states the facts, and change_sentence alone puts them into words. */
#pragma once

#include "base/run.h"
#include "sys/content.h"

/* Why a value is not there. */
typedef enum Hiding {
    HIDING_NONE,
    HIDING_SENSITIVE, /* It is Sensitive, or a password. */
    HIDING_CHECKSUM,  /* It is the checksum of content that holds a secret. */
    HIDING_UNASKED,   /* It is shown only where diffs are, and none was asked for. */
} Hiding;

/* Make one with change_value or change_hidden. Zeroed is the empty text. */
typedef struct ChangeValue {
    Str text; /* Empty if it is hidden. */
    Hiding hiding;
} ChangeValue;

typedef enum ChangeKind {
    CHANGE_UPDATE,
    CHANGE_CREATE,
    CHANGE_CREATE_CONTENT, /* Of a file. `detail` is the checksum of its content. */
    CHANGE_DEFINE,         /* A creation that is told by the state that it ends in, such as "mounted". */
    CHANGE_REMOVE,
    CHANGE_PURGE,
    CHANGE_PASSWORD,
    CHANGE_RUN,     /* `after` is the exit codes that mean success, and `detail` the command. */
    CHANGE_LOG,     /* `after` is the message. */
    CHANGE_UNKNOWN, /* Whether there is one cannot be told until what `detail` says. It is never made. */
    /* By a module's Ruby type. The values are as it shows them, quotes and all, since only it knows what to
     * hide. `detail` is its own sentence, which it gives only once the change is made. */
    CHANGE_BY_MODULE,
} ChangeKind;

/* One difference between the host and the resource. What it points to lives as long as the run. */
typedef struct Change {
    const char *property; /* "content", "ensure", "returns". */
    ChangeKind kind;
    ChangeValue before, after; /* "0644" and "0600", or "absent" and "file". */
    ChangeValue detail;        /* Only for the kinds that say so. */
    const char *path;      /* The file, where it is not the resource's own (as under `recurse`); or NULL. */
    Str diff;              /* Unified, or empty. Print it through preview_shown_diff. */
    const char *diff_path; /* The file that the diff is of, if it is known; or NULL. */
    Digest old_password;   /* Of CHANGE_PASSWORD, so that a saved plan binds it. It is never shown. */
} Change;

typedef VEC(Change) ChangeList;

/* A copy in the run, with the secrets that are known by now masked. A run may learn more of them later, so
 * whatever prints it must still mask it, as any free text. */
ChangeValue change_value(Run *run, Str text);
ChangeValue change_hidden(Hiding why);

/* Changes of `ensure`: from "absent" to a state such as "present" or "directory", and back. */
Change change_creation(ChangeValue state);
Change change_removal(ChangeValue state);

/* The words for it in a log or a report: of a change that was made, which are Puppet's, or else of one that
 * is only planned. They live in the run. */
const char *change_sentence(Run *run, const Change *change, bool made);
/* The words for it as a difference that should not be there: "ensure is 'stopped', not 'running'". */
const char *change_difference(Run *run, const Change *change);
/* Whether both change the same properties from the same values. */
bool changes_are_alike(const ChangeList *a, const ChangeList *b);
