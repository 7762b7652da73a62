/* Sorts the fragments of a concat, and joins them. */
#pragma once

#include "ruby/ruby.h"

typedef struct Fragment {
    Str order, name, text;
} Fragment;

typedef VEC(Fragment) FragmentList;

typedef struct Joining {
    bool numeric; /* Orders and names of digits compare as numbers, and come before others. */
    bool ensure_newline;
    bool blank_line_is_newline; /* Then a fragment that holds a blank line gets no newline. */
    Str format; /* "plain", "yaml", "json", "json-pretty", "json-array" or "json-array-pretty". */
    bool force; /* Of two values for one key, the earlier stays. Without it they are an error. */
    /* Reads and writes the data formats, since only Ruby lays them out exactly as it does under Puppet. JSON
     * can do with NULL. */
    RubyHelper *ruby;
} Joining;

int fragments_join(Run *run, const FragmentList *fragments, const Joining *joining, Str *ret_text);
