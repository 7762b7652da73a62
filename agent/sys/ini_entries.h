/* Takes the text of an INI file apart, for ini.c. */
#pragma once

#include "sys/ini.h"
#include "sys/lines.h"

typedef enum IniKind { INI_BLANK, INI_COMMENT, INI_OTHER, INI_HEADER, INI_SETTING } IniKind;

/* One line; for a setting, also the lines that continue its value. */
typedef struct IniEntry {
    Line line;
    Str tail;      /* Through the last line of the value, with the comments and blank lines among them. */
    size_t number; /* Of the entry, from 1. */
    IniKind kind;
    Str section; /* A header is in its own section. */
    size_t indent;
    Str key, value; /* Of a setting. The value runs to the end of `line`. */
    Str remark;     /* What follows a header on its line. */
} IniEntry;

/* Takes an entry off *rest. *entry starts zeroed, and carries the section and the number to the next call. */
bool ini_next_entry(const IniSyntax *syntax, Str *rest, IniEntry *entry);
/* A setting's whole value: its lines as they are indented, without comments, and with "\n" between them. */
Str ini_entry_value(Run *run, const IniEntry *entry);
/* Whether the entry stays what it is when it is indented below a setting. */
bool ini_stands_alone(const IniEntry *entry);
bool ini_is_comment(Str line);
/* Whether the entry is a comment that would otherwise set some key. */
bool ini_commented_key(const IniSyntax *syntax, const IniEntry *entry, Str *ret_key);
/* Whether that is this key. */
bool ini_comments_out(const IniSyntax *syntax, const IniEntry *entry, Str key);
