/* Regular expressions in Ruby's dialect. Errors made here have no place. */
#pragma once

#include "base/buf.h"
#include "lang/value.h"

typedef struct Regex Regex;

typedef enum RegexFlags {
    REGEX_IGNORE_CASE = 1 << 0,
    REGEX_EXTENDED = 1 << 1,
    REGEX_DOT_ALL = 1 << 2, /* Ruby's `m`. */
} RegexFlags;

typedef struct RegexMatch {
    size_t start, end;   /* Of the whole match, in bytes. */
    const Array *groups; /* The whole match, then each group: a string, or undef if it took no part. */
} RegexMatch;

/* Each pattern is compiled once in a run, which owns it. What has no exact translation is refused. */
int regex_compile(Run *run, Str source, unsigned flags, const Regex **ret_regex);
/* The first match from byte `start` on: 1, 0 or -1. The subject need not be UTF-8. ret_match may be NULL. */
int regex_search(Run *run, const Regex *regex, Str subject, size_t start, RegexMatch *ret_match);
/* Both of those: does the pattern match anywhere? */
int regex_matches(Run *run, Str source, Str subject, RegexMatch *ret_match);

/* Ruby's sub and gsub. `replacement` is a string, in which \0 to \9 and \k<name> stand for groups, or a hash
 * from matched text to its replacement. */
int regex_replace(Run *run, const Regex *regex, Str subject, Value replacement, bool all, Str *ret_text);
/* Ruby's split: groups are kept, and empty fields at the end are dropped. */
int regex_split(Run *run, const Regex *regex, Str subject, const Array **ret_fields);
/* A pattern that matches exactly this text. */
Str regex_escape(Run *run, Str text);
