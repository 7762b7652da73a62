/* Reads and edits the text of an INI file. An edit keeps every byte that is not the setting's own, and new
 * lines end as the file's do. The section "" is what comes before the first header. A section whose header
 * is repeated counts as one. A value may go on over several lines, with "\n" between them and their indents
 * kept; ini_entries.c says when. */
#pragma once

#include "base/run.h"

/* The two libraries that modules edit INI files with. They put new lines in different places. */
typedef enum IniDialect {
    /* The inifile module: a blank line comes before a new section, and the values of a list keep their
     * order. */
    INI_PLAIN,
    /* openstacklib: a repeated key is a list, and a new line goes at the very end of its section. */
    INI_OPENSTACK,
} IniDialect;

/* For INI_PLAIN: what becomes of a section when its last setting is removed. */
typedef enum IniEmptied {
    INI_GOES_IF_BARE,  /* If no line is left below its header. */
    INI_GOES_IF_BLANK, /* Also if only blank ones are, which go with it. */
    INI_STAYS,
} IniEmptied;

typedef struct IniSyntax {
    IniDialect dialect;
    Str separator; /* As a new line gets it. When reading, blanks around it do not matter. */
    Str section_prefix, section_suffix;
    Str indent;           /* One unit of it. */
    int64_t indent_width; /* Units before a new line; or -1, for as many as its section has. */
    /* For INI_PLAIN: each edit puts a blank line above every header that is new or had no line below it. */
    bool spaces_bare_headers;
    bool has_lists; /* For INI_PLAIN: a repeated key is a list, as it always is for INI_OPENSTACK. */
    IniEmptied emptied;
} IniSyntax;

typedef struct IniSetting {
    Str section, key, value;
} IniSetting;

typedef VEC(IniSetting) IniSettingList;

/* "key=value" under "[section]", indented like its neighbours. */
IniSyntax ini_syntax(IniDialect dialect);

bool ini_has_lists(const IniSyntax *syntax);

/* In the file's order, with a repeated key once for each time that it is set. */
IniSettingList ini_settings(Run *run, const IniSyntax *syntax, Str text);
/* Each value that the key is set to; none if it is not set. Without lists, the last one counts. */
StrList ini_get(Run *run, const IniSyntax *syntax, Str text, Str section, Str key);
/* Each section once, starting with "". */
StrList ini_sections(Run *run, const IniSyntax *syntax, Str text);
bool ini_has_section(const IniSyntax *syntax, Str text, Str section);
/* Blanks around a name do not matter. */
bool ini_same_section(Str one, Str other);
/* Fails if an edit of the key has left another line to read as part of the value above it. */
int ini_check_edit(Run *run, const IniSyntax *syntax, Str before, Str after, Str section, Str key);

/* Each of these gives the edited text. */

/* Rewrites the setting where it stands, or adds it below its commented-out line, or else to its section. */
Str ini_set(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, Str value);
/* Leaves the key with a line for each value. For INI_PLAIN they stand where its last line did. Otherwise
 * those that it has stay, and the others go. */
Str ini_set_list(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values);
/* Removes the key's lines: all of them, or with `values` only those that hold one of these. */
Str ini_remove(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values);
Str ini_add_section(Run *run, const IniSyntax *syntax, Str text, Str section);
