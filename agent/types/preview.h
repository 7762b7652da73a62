/* What a plan shows of a file's content. */
#pragma once

#include "sys/content.h"
#include "types/type.h"

/* Whether the resource's `show_diff` forbids diffs. */
bool preview_is_refused(Run *run, const Resource *resource);

/* Gives the step's last change the diff, if diffs are wanted and the resource's `show_diff`, if it has one,
 * is true. `before` is NULL for a new file. Of a file that holds a secret, it says only that there is a diff.
 */
int preview_diff(Run *run, Step *step, const char *path, const Content *before, Content after,
                 bool sensitive);

/* In a dry run nothing is written, so a step that reads what an earlier one would have written finds it here.
 * `path` has its links resolved. In a real run these do nothing. */
void preview_remember(Run *run, Host *host, const char *path, Str text);
bool preview_recall(Host *host, const char *path, Str *ret_text);
