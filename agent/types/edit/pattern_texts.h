/* What a line must hold for a regular expression to match it, so that other lines need not be tried. */
#pragma once

#include "base/run.h"

/* Texts of printable ASCII that are in everything that the pattern matches. It is a valid one of
 * lang/regex.h, with no flags. None where that is not plain to see. */
StrList pattern_texts(Run *run, Str pattern);
