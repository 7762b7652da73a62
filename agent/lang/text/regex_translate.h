/* From Ruby's dialect of regular expressions to PCRE2's. */
#pragma once

#include "base/run.h"

typedef struct Translation {
    Str pattern;    /* For PCRE2_UTF, PCRE2_UCP and PCRE2_MULTILINE. */
    bool has_names; /* Then plain groups must not capture. */
} Translation;

/* Of the RegexFlags, only REGEX_EXTENDED is carried out here. The caller passes the others on. */
int regex_translate(Run *run, Str source, unsigned flags, Translation *ret_translation);
