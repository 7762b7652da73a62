/* URI values, as RFC 3986 writes them and Ruby takes them apart. Errors made here have no place. */
#pragma once

#include "lang/function.h"

/* In bytes. */
#define URI_TEXT_MAX (64 * KIB)

extern const Function uri_constructors[];

int uri_parse(Run *run, Str text, Value *ret_uri);
/* `$uri.host`, and so on: undef for a part that it lacks. False if no URI has such a part. */
bool uri_part(Value uri, Str name, Value *ret_value);
/* `$uri + $reference`: where a link leads from that page. The reference is a URI or a string. */
int uri_resolve(Run *run, Value uri, Value reference, Value *ret_uri);
/* The parts that tell it from others, by name: the argument of its type. */
const Hash *uri_pattern(Run *run, Value uri);
