/* Upper and lower case of Unicode text, as Ruby maps them. Bytes that are not UTF-8 stay as they are. */
#pragma once

#include "base/run.h"

Str text_upcase(Run *run, Str text);
Str text_downcase(Run *run, Str text);
/* The first character in upper case, and the rest in lower. */
Str text_capitalize(Run *run, Str text);
/* Capitalises each part between separators, drops empty parts at the end, and joins the rest with `joiner`.
 */
Str text_capitalize_parts(Run *run, Str text, Str separator, Str joiner);
