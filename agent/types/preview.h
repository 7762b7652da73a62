/* What may be shown of a file. Dry runs, --show_diff, rehearsals and journals all ask here. */
#pragma once

#include "sys/content.h"
#include "sys/draft/excerpt.h"
#include "types/type.h"

/* What stands in for a diff that is not shown. */
#define PREVIEW_REDACTED "[diff redacted]\n"

/* The parts of a file that are not shown. */
typedef enum HiddenPart {
    HIDDEN_DIFF = 1 << 0,
    HIDDEN_CHECKSUM = 1 << 1, /* A checksum of little more than a password gives it away. */
    HIDDEN_CONTENT = HIDDEN_DIFF | HIDDEN_CHECKSUM,
    HIDDEN_OWNER = 1 << 2,
    HIDDEN_GROUP = 1 << 3,
    HIDDEN_MODE = 1 << 4,
    HIDDEN_TARGET = 1 << 5,
    HIDDEN_ALL = (1 << 6) - 1,
} HiddenPart;

/* Telling. The files that resources' own attributes name are known without it. Paths are absolute. */

/* The resource manages the file, or a part of it. Tell it before the first step, where it is known then. */
void preview_note_file(Run *run, Host *host, const Resource *resource, const char *path);
/* One file gets the content of the other, so what is hidden of either is hidden of both. */
void preview_note_copy(Run *run, Host *host, const char *from, const char *to);
/* The file will get the content of the resource's `source`. Tell it before the first step. */
void preview_note_sources(Run *run, Host *host, const Resource *resource, const char *path);
/* The resource's type holds one of its values to be sensitive, whatever the manifest says. */
void preview_note_sensitive(Run *run, Host *host, const Resource *resource);

/* Asking. */

/* The HiddenParts of the file, whichever steps hide them. */
unsigned preview_hidden_parts(Run *run, Host *host, const char *path);
/* The HiddenParts that this resource asks for, in each of its files. */
unsigned preview_hidden_by(Run *run, Host *host, const Resource *resource);
/* Whether the resource's `show_diff` or `secret` says that even its plain values are not to be shown. */
bool preview_hides_values(Run *run, const Resource *resource);
/* Whether the content of any file that the step has planned is hidden. */
bool preview_hides_step(Run *run, const Step *step);
/* Whether a file with these HiddenParts may have a diff between these texts. */
bool preview_allows_diff(const Run *run, unsigned hidden, Str before, Str after);
/* A file's "owner", "group", "mode", "target" or "ensure", old or new, for a Change. */
ChangeValue preview_property(Run *run, const Step *step, const char *path, const char *property, Str text);

/* Gives the step's last change the diff, if diffs are wanted and the resource's `show_diff`, if it has one,
 * is true. `before` is NULL for a new file. Of hidden content, it says only that there is a diff. */
int preview_diff(Run *run, Step *step, const char *path, const Content *before, Content after);
/* The same for an edit that is yet to be applied. */
void preview_diff_of_excerpt(Run *run, Step *step, const char *path, bool exists, const ExcerptEdit *edit);
/* A change's diff as it may be printed, by all that the run has learnt since it was planned. */
Str preview_shown_diff(Run *run, const Step *step, const Change *change);

/* In a dry run nothing is written, so a step that reads what an earlier one would have written finds it here.
 * `path` has its links resolved. In a real run these do nothing. */
void preview_remember(Run *run, Host *host, const char *path, Str text);
bool preview_recall(Host *host, const char *path, Str *ret_text);
/* The same, for one who goes on to edit it. NULL if nothing is remembered. */
void preview_remember_draft(Run *run, Host *host, const char *path, Draft *draft);
Draft *preview_recall_draft(Host *host, const char *path);
