/* Some built-in types stand in for a module's. They follow its recent releases, unless the module path has an
 * older one that did otherwise. The table in habits.c says until which release each habit lasted. */
#pragma once

#include "lang/modules.h"
#include "sys/ini.h"
#include "types/type.h"

typedef enum Habit {
    HABIT_INI_SPACES_BARE_HEADERS,
    HABIT_INI_NO_AUTOREQUIRE,
    HABIT_INI_REFRESHONLY_VALUE_ALONE, /* `ensure` does not wait for the refresh. */
    HABIT_INI_VALUE_KEEPS_BLANKS,
    HABIT_INI_BLANK_LINE_KEEPS_SECTION,
    HABIT_INI_REMOVES_EMPTY_SECTION,
    HABIT_INI_ONE_VALUE, /* Of a list, the first. A repeated key is no list. */
    HABIT_CONCAT_EMPTY_KEEPS_CONTENT,
    HABIT_CONCAT_BLANK_LINE_IS_NEWLINE, /* For ensure_newline, wherever in the fragment it is. */
    HABIT_CONCAT_WHOLE_TAG,             /* A list of tags joins only the fragments that have the same list. */
} Habit;

/* A YAML step has none, and neither has a module whose metadata.json does not give its version. */
bool habit_holds(Run *run, Host *host, const Resource *resource, Habit habit);
/* Whether the module is there and known to be without it: for a habit that the agent keeps by default. */
bool habit_has_ended(Run *run, Host *host, const Resource *resource, Habit habit);

/* Sets those parts of the syntax that go by inifile's release. */
void habits_of_ini(Run *run, Host *host, const Resource *resource, IniSyntax *syntax);

/* The version in its metadata.json; or empty. */
Str module_release(Run *run, Host *host, const Module *module);
/* The Ruby of one of its types; or empty. */
Str module_type_text(Run *run, Host *host, const Module *module, const char *type);
