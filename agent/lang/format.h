/* Values as text. Errors made here have no place. A Sensitive is never shown. */
#pragma once

#include "base/buf.h"
#include "lang/value.h"

/* The greatest width or precision in a format. */
#define FORMAT_WIDTH_MAX 1000000

/* As "${value}" prints it: undef is nothing, and [1, 'a'] is "[1, a]". Only runaway nesting fails. */
int format_append(Buf *out, Value value);
int format_text(Run *run, Value value, Str *ret_text);
/* As a manifest would write it, for messages: undef, 'a', [1, 'a']. What is very long is cut short. */
const char *format_for_message(Run *run, Value value);
/* The same in full, as the argument of a type. */
int format_literal(Buf *out, Value value);
/* Ruby's to_s and inspect, which `join`, `fail` and `sprintf` use: [1, 'a'] is `[1, "a"]`. */
int format_ruby_text(Buf *out, Value value);
int format_ruby_inspect(Buf *out, Value value);
/* In Puppet's quotes: single ones, unless `doubled` is set or the text has control characters. */
void format_quoted(Buf *out, Str text, bool doubled);
/* As Ruby prints it: "1.0", "1.0e+20", the fewest digits that read back the same. */
void format_float(Buf *out, double number);

/* `String(value, formats)`. `formats` is default, a format such as "%#x", or a hash from types to formats. */
int format_string(Run *run, Value value, Value formats, Str *ret_text);
/* Ruby's sprintf. */
int format_sprintf(Run *run, Str format, const Array *arguments, Str *ret_text);
/* Of a Timestamp or a Timespan. `zone` is empty for UTC. */
int format_strftime(Run *run, Value time, Str format, Str zone, Str *ret_text);
