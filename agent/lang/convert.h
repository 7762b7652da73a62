/* Conversions between types. Errors made here have no place. */
#pragma once

#include "lang/datatype.h"

/* `new(type, arguments...)`. The result is an instance of the type. */
int convert_new(Run *run, const DataType *type, const Array *arguments, Value *ret_value);

/* A string that arithmetic accepts as a number: "10", "-0x1F", "010", " 1.5e3". False if it is not one. */
bool convert_text_to_number(Str text, Value *ret_number);

/* Ruby's Integer(): "1_000", "0b11", "-0x1F". A radix of 0 is taken from the prefix. */
bool convert_ruby_integer(Str text, int radix, int64_t *ret_number);
/* Ruby's Float(): "1e+3", ".5", "0x1F". */
bool convert_ruby_float(Run *run, Str text, double *ret_number);
/* Drops the fraction. It fails if the rest needs more than 64 bits. */
int convert_float_to_integer(Run *run, long double number, int64_t *ret_number);

/* White space is skipped, and padding is optional. False on any other fault. */
bool convert_from_base64(Run *run, Str text, Str *ret_bytes);
