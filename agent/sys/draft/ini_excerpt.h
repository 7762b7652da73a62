/* The lines of an INI file that decide how one key is read and edited. */
#pragma once

#include "sys/draft/excerpt.h"
#include "sys/ini.h"

/* An excerpt of a busy draft, in which ini_get, ini_has_section and the edits of sys/ini.h do for this key
 * what they do in the whole text; or NULL. `values` are those that an edit may write; or NULL, for none. */
const Excerpt *ini_excerpt(Run *run, Draft *draft, const IniSyntax *syntax, Str section, Str key,
                           const StrList *values);
