/* Jansson, with the run's strings and memory. */
#pragma once

#include "base/run.h"

#include <jansson.h>

/* Jansson's own json_auto_t drops a reference at the end of a scope. */

/* A new reference. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_from_str(Run *run, Str s);
/* The same for free text (a reason, an error, output), with secrets masked. */
json_t *json_from_free_text(Run *run, Str s);
json_t *json_from_str_list(Run *run, const StrList *list);
/* A string's bytes, alive as long as the JSON value. Empty for NULL and other kinds. */
Str json_str(const json_t *json);
/* Any JSON value as text in the arena. `flags` are Jansson's, such as JSON_COMPACT. */
Str json_to_str(Run *run, const json_t *json, size_t flags);
/* Writes it to stdout, indented, with a final newline. */
int json_print(Run *run, const json_t *json);
