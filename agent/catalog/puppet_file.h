/* The text of puppet.conf and environment.conf. */
#pragma once

#include "lang/value.h"

#define PUPPET_FILE_SIZE_MAX MIB

/* What a file holds that cannot be read. A line is stray if it is no setting, section or comment. */
typedef struct PuppetStrays {
    size_t line; /* The number of the first stray line; or 0. */
    Str section; /* The first that no command of Puppet's reads; or empty. */
    Str lost;    /* A setting that holds runs back, and that a stray line keeps from being read; or empty. */
    size_t lost_line; /* With that: the number of the stray line. */
} PuppetStrays;

typedef struct PuppetFile {
    Hash written; /* From a name to its text, with its `$references` still in it. */
    Hash modes;   /* For each path that `{ mode = 644 }` follows: that integer. */
    PuppetStrays strays;
} PuppetFile;

/* The settings of `section`, over those of [main]. */
PuppetFile puppet_file_parse(Run *run, Str text, const char *section);
/* Fills in each `$name` and `${name}` that is text in `written`, and leaves the others as they are. */
int puppet_file_expand(Run *run, const Hash *written, Str text, Str *ret_text);
