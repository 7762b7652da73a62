/* Byte strings with a length. They may hold NUL and need not be UTF-8.
 * Those made here in the arena also end in a NUL; slices do not. */
#pragma once

#include "base/vec.h"

#include <stdarg.h>
#include <string.h>

typedef struct Str {
    const char *ptr; /* May be NULL when len is 0. */
    size_t len;
} Str;

typedef VEC(Str) StrList;
/* C strings: paths, argument vectors, names from the command line. */
typedef VEC(const char *) TextList;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})
/* For "%.*s". */
#define STR_ARG(s) (int)(s).len, ((s).ptr ? (s).ptr : "")
#define STR_NOT_FOUND SIZE_MAX

/* These four are inline, so that the compiler counts and compares literals. NULL gives the empty string. */
static inline Str str_from(const char *text)
{
    return text ? (Str){text, strlen(text)} : STR("");
}

static inline bool str_equal(Str a, Str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool str_is(Str s, const char *text)
{
    return str_equal(s, str_from(text));
}

static inline bool str_starts_with(Str s, Str prefix)
{
    return s.len >= prefix.len && str_equal((Str){s.ptr, prefix.len}, prefix);
}

Str str_copy(Run *run, Str s);
/* A terminated copy. Check str_has_nul first where a cut-off string would do harm. */
__attribute__((returns_nonnull)) const char *str_c(Run *run, Str s);
PRINTF(2, 3) Str str_format(Run *run, const char *format, ...);
PRINTF(2, 0) Str str_vformat(Run *run, const char *format, va_list arguments);
#define text_format(run, ...) (str_format((run), __VA_ARGS__).ptr)
Str str_concat(Run *run, Str a, Str b);

bool str_equal_fold(Str a, Str b); /* Ignores ASCII case. */
int str_compare(Str a, Str b);
bool str_ends_with(Str s, Str suffix);
bool str_has_nul(Str s);
size_t str_find(Str s, Str needle);
size_t str_find_last(Str s, Str needle);
bool str_contains(Str s, Str needle);
uint64_t str_hash(Str s);

/* Bytes [start, end), both clamped to the string. */
Str str_slice(Str s, size_t start, size_t end);
Str str_skip(Str s, size_t count);
Str str_trim(Str s); /* Of ASCII white space. */
/* Splits at the first separator. Without one: false, all in *ret_before and nothing in *ret_after. */
bool str_cut(Str s, Str separator, Str *ret_before, Str *ret_after);
/* Takes one line off *rest, without its "\n" or "\r\n". False when nothing is left. */
bool str_next_line(Str *rest, Str *ret_line);
/* Takes what is before the next blank off *rest, with that blank. It may be empty. */
Str str_next_field(Str *rest);
/* Takes one word off *rest, skipping ASCII white space. False when none is left. */
bool str_next_word(Str *rest, Str *ret_word);

Str str_lower(Run *run, Str s); /* ASCII only. */
Str str_upper(Run *run, Str s);
Str str_replace(Run *run, Str s, Str from, Str to);
/* Keeps empty fields. The empty string gives an empty list. */
StrList str_split(Run *run, Str s, Str separator);
Str str_join(Run *run, const StrList *list, Str separator);
bool str_list_has(const StrList *list, Str s);
void str_list_sort(StrList *list);
bool text_list_has(const TextList *list, const char *text);

/* The whole string as an integer in `base`, with an optional sign. False on anything else, or overflow. */
bool str_to_int(Str s, int base, int64_t *ret_number);
