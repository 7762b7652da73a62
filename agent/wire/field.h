/* Small things that every message format needs: ids, digests, and fields of JSON objects. */
#pragma once

#include "base/json.h"

/* Far beyond any real time, and far below where sums of them overflow. */
#define WIRE_TIME_MS_MAX ((int64_t)1 << 46)

/* 32 hexadecimal digits. */
const char *wire_random_id(Run *run);
const char *wire_digest(Run *run, Str bytes);
const char *wire_hex(Run *run, Str bytes);

/* Parses a JSON object that then lives as long as the run. Its strings hold no NUL. */
int wire_parse_object(Run *run, Str text, json_t **ret_object);
/* Gives the reference to the run, and returns the value. */
json_t *wire_keep(Run *run, json_t *json);

/* Each gives "", NULL, 0 or false for a field that is missing or of another kind. */
const char *field_text(const json_t *object, const char *name);
const char *field_text_or_null(const json_t *object, const char *name);
int64_t field_integer(const json_t *object, const char *name);
bool field_flag(const json_t *object, const char *name);
/* The strings of an array, which stay the JSON value's. Anything else is an error. */
int field_strings(Run *run, const json_t *object, const char *name, StrList *ret_strings);
