/* Puppet's fileserver.conf, which gives folders of this host names, for sources such as `puppet:///NAME/a`.
 */
#pragma once

#include "lang/value.h"

#define MOUNTS_SIZE_MAX MIB

/* From each name to its folder as it is written, or to undef if it has none. `file` is for errors. */
int mounts_parse(Run *run, const char *file, Str text, Hash *ret_mounts);
/* Fills in `%h`, `%d` and `%H` from the facts `hostname` and `domain`. */
int mounts_expand(Run *run, Str folder, const Variables *facts, Str *ret_folder);
