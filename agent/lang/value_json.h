/* Values to and from JSON. Errors made here have no place. */
#pragma once

#include "base/json.h"
#include "lang/datatype.h"

typedef enum JsonStyle {
    /* For people and other programs: what JSON lacks becomes its text, and a Sensitive a mask. */
    JSON_STYLE_PLAIN,
    /* Puppet's rich data, which loses nothing: {"__ptype": "Regexp", "__pvalue": "a+"}. A Sensitive is
     * written with its content, a string that is not UTF-8 as a Binary, and a reference as a
     * "Resource" with the value ["File", "/etc/motd"]. */
    JSON_STYLE_RICH,
    /* Rich data as a catalog has it: a reference is the string "File[/etc/motd]". */
    JSON_STYLE_CATALOG,
} JsonStyle;

/* The caller owns the new reference. */
int value_to_json(Run *run, Value value, JsonStyle style, json_t **ret_json);
/* Copies all into the arena. "__ptype" is an ordinary key. */
int value_from_json(Run *run, const json_t *json, Value *ret_value);
/* Reads rich data too. `resolver` may be NULL. */
int value_from_rich_json(Run *run, const json_t *json, const TypeResolver *resolver, Value *ret_value);
