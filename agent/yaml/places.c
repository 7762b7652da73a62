/* YAML changes only the white space of a scalar, and its escapes. So each other character of the text is the
 * next such one in the file. */
#include "yaml/places.h"

#include "base/utf8.h"

#include <string.h>

typedef struct Cursor {
    Str rest;
    SourcePos pos;
    char quote; /* That encloses the scalar; or NUL. */
} Cursor;

static bool is_among(Str text, size_t offset, const char *characters)
{
    return offset < text.len && text.ptr[offset] && strchr(characters, text.ptr[offset]);
}

static bool is_blank(Str text, size_t offset)
{
    return is_among(text, offset, " \t\r\n");
}

static void pass(Cursor *cursor, size_t characters)
{
    for (; characters > 0 && cursor->rest.len > 0; characters--) {
        bool ends_line = cursor->rest.ptr[0] == '\n';
        cursor->pos.line += ends_line;
        cursor->pos.column = ends_line ? 1 : cursor->pos.column + 1;
        cursor->rest = str_skip(cursor->rest, utf8_offset(cursor->rest, 1));
    }
}

static void pass_line(Cursor *cursor)
{
    size_t end = str_find(cursor->rest, STR("\n"));
    cursor->rest = str_skip(cursor->rest, MIN_OF(end, cursor->rest.len));
    pass(cursor, 1);
}

static bool is_at_escape(const Cursor *cursor)
{
    return cursor->quote == '"' && is_among(cursor->rest, 0, "\\");
}

static void pass_blanks(Cursor *cursor)
{
    while (is_blank(cursor->rest, 0) || (is_at_escape(cursor) && is_among(cursor->rest, 1, "ntr \t\r\n")))
        pass(cursor, is_at_escape(cursor) ? 2 : 1);
}

/* How many characters of the file stand for the next one of the text. */
static size_t written_size(const Cursor *cursor)
{
    if (!is_at_escape(cursor))
        return cursor->quote == '\'' && is_among(cursor->rest, 0, "'") ? 2 : 1;
    return is_among(cursor->rest, 1, "x")   ? strlen("\\x00")
           : is_among(cursor->rest, 1, "u") ? strlen("\\u0000")
           : is_among(cursor->rest, 1, "U") ? strlen("\\U00000000")
                                            : 2;
}

/* Past its anchor, its tag, and its quote or the header of its block. */
static Cursor find_start(const YamlNode *scalar)
{
    Cursor cursor = {.rest = utf8_skip_bom(scalar->pos.source->text), .pos = {scalar->pos.source, 1, 1}};
    while (cursor.pos.line < scalar->pos.line && cursor.rest.len > 0)
        pass_line(&cursor);
    pass(&cursor, scalar->pos.column - 1);
    while (is_among(cursor.rest, 0, "&!")) {
        while (cursor.rest.len > 0 && !is_blank(cursor.rest, 0))
            pass(&cursor, 1);
        pass_blanks(&cursor);
    }
    if (is_among(cursor.rest, 0, "|>")) {
        pass_line(&cursor);
    } else if (is_among(cursor.rest, 0, "'\"")) {
        cursor.quote = cursor.rest.ptr[0];
        pass(&cursor, 1);
    }
    return cursor;
}

const SourcePos *yaml_scalar_places(Run *run, const YamlNode *scalar)
{
    Str text = scalar->text;
    SourcePos *places = NEW_ARRAY(run, SourcePos, text.len + 1);
    bool has_text = scalar->pos.source && scalar->pos.source->text.len > 0 && scalar->pos.column > 0;
    Cursor cursor = has_text ? find_start(scalar) : (Cursor){.pos = scalar->pos};
    for (size_t i = 0; i < text.len; i++) {
        bool starts_character = !is_blank(text, i) && (text.ptr[i] & 0xC0) != 0x80;
        if (starts_character)
            pass_blanks(&cursor);
        places[i] = cursor.pos;
        if (starts_character)
            pass(&cursor, written_size(&cursor));
    }
    places[text.len] = cursor.pos;
    return places;
}
