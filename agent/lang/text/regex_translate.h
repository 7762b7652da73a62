/* From Ruby's dialect of regular expressions to PCRE2's. */
#pragma once

#include "base/run.h"

typedef struct Translation {
    Str pattern;    /* For PCRE2_UTF, PCRE2_UCP and PCRE2_MULTILINE. */
    bool has_names; /* Then plain groups must not capture. */
} Translation;

/* With `extended`, white space and comments are dropped. */
int regex_translate(Run *run, Str source, bool extended, Translation *ret_translation);
