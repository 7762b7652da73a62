/* The text of puppet.conf and environment.conf. */
#pragma once

#include "lang/value.h"

#define PUPPET_FILE_SIZE_MAX MIB

typedef struct PuppetFile {
    Hash written;      /* From a name to its text, with its `$references` still in it. */
    Hash modes;        /* For each path that `{ mode = 644 }` follows: that integer. */
    size_t stray_line; /* The number of the first that is no setting, section or comment; or 0. */
    Str stray_section; /* The first that no command of Puppet's reads; or empty. */
} PuppetFile;

/* The settings of `section`, over those of [main]. */
PuppetFile puppet_file_parse(Run *run, Str text, const char *section);
/* Fills in each `$name` and `${name}` that is text in `written`, and leaves the others as they are. */
int puppet_file_expand(Run *run, const Hash *written, Str text, Str *ret_text);
