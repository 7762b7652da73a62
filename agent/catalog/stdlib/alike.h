/* Each call of Ruby copies its arguments, which in a loop over a long array or hash takes quadratic time. So
 * a built-in function answers in the place of stdlib's, where the answer is known to be the same. */
#pragma once

#include "lang/function.h"

/* Whether the call hands over a long array or hash, and the released functions answer it as `own` does.
 * `answer` is the function's last; without one, Ruby may still have a warning to give. */
bool alike_is_call(const Function *own, const Call *call, Value answer);
/* Whether the file is, byte for byte, one of those functions. If so, *ret_callees names the functions that it
 * calls, of which the same must hold. */
bool alike_is_file(Run *run, const char *path, StrList *ret_callees);
