/* Facts as Facter prints them, which scripts cut up with grep. */
#pragma once

#include "base/buf.h"
#include "lang/value.h"

/* The answer to a single question. */
int facter_text_alone(Buf *out, Value value);
/* One of several: `name => value`. */
int facter_text_named(Buf *out, Str name, Value value);
