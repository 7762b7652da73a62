/* Conversions between types. Errors made here have no place. */
#pragma once

#include "lang/datatype.h"

/* `new(type, arguments...)`. The result is an instance of the type. */
int convert_new(Run *run, const DataType *type, const Array *arguments, Value *ret_value);

/* A string that arithmetic accepts as a number: "10", "-0x1F", "010", " 1.5e3". False if it is not one. */
bool convert_text_to_number(Str text, Value *ret_number);

Str convert_to_base64(Run *run, Str bytes);
/* White space is skipped, and padding is optional. False on any other fault. */
bool convert_from_base64(Run *run, Str text, Str *ret_bytes);
