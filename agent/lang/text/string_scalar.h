/* The formats that String() has for each kind of value that is no array or hash. */
#pragma once

#include "lang/text/conversion.h"

int string_scalar_add(Buf *out, Conversion conversion, Value value);
/* Fails unless the format's letter is among these. */
int string_scalar_check_letter(Run *run, Conversion conversion, Value value, const char *letters);
