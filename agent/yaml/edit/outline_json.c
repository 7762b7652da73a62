/* An outline from JSON, which may have comments. Jansson keeps no places, so it only decodes the strings. */
#include "base/json.h"
#include "yaml/edit/meaning.h"
#include "yaml/edit/outline.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct Reader {
    Outline *outline;
    size_t offset;
} Reader;

static char peek(const Reader *reader)
{
    return outline_at(reader->outline, reader->offset);
}

static bool take(Reader *reader, const char *choices)
{
    bool is_next = peek(reader) && strchr(choices, peek(reader));
    reader->offset += is_next;
    return is_next;
}

static void skip_filler(Reader *reader)
{
    reader->offset = outline_skip_filler(reader->outline, reader->offset);
}

static int expected(const Reader *reader, const char *what)
{
    Str rest = str_skip(reader->outline->text, reader->offset);
    return outline_refuse(reader->outline, reader->offset, "invalid JSON: expected %s%s", what,
                          rest.len == 0                      ? ", and the file ends"
                          : str_starts_with(rest, STR("/*")) ? ", and this comment is never closed"
                          : rest.ptr[0] == '#'               ? "; a comment starts with // or /*, not with #"
                                                             : "");
}

static int read_string(Reader *reader, Part *part)
{
    const Outline *outline = reader->outline;
    bool has_escapes = false;
    for (reader->offset++; !take(reader, "\""); reader->offset++) {
        has_escapes |= take(reader, "\\");
        if ((unsigned char)peek(reader) < ' ')
            return expected(reader, "a closing quote, since a string cannot hold a line end or a tab");
    }
    part->style = STYLE_DOUBLE_QUOTED;
    part->text = str_slice(outline->text, part->start + 1, reader->offset - 1);
    if (has_escapes) {
        json_auto_t *json = json_loadb(outline->text.ptr + part->start, reader->offset - part->start,
                                       JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        if (!json)
            return outline_refuse(outline, part->start, "invalid JSON: this string has an invalid escape");
        part->text = str_copy(outline->run, json_str(json));
    }
    part->meaning = value_string(part->text);
    return 0;
}

static bool take_digits(Reader *reader)
{
    size_t start = reader->offset;
    while (isdigit((unsigned char)peek(reader)))
        reader->offset++;
    return reader->offset > start;
}

/* number: '-'? ('0' | digits) ('.' digits)? ([eE] [+-]? digits)?
 * Jansson would refuse the whole file for one that is too large for it. */
static int read_number(Reader *reader, Part *part)
{
    take(reader, "-");
    if (!take(reader, "0") && !take_digits(reader))
        return expected(reader, "a value");
    size_t whole_end = reader->offset;
    if (take(reader, ".") && !take_digits(reader))
        return expected(reader, "a digit");
    if (take(reader, "eE")) {
        take(reader, "+-");
        if (!take_digits(reader))
            return expected(reader, "a digit");
    }
    part->text = str_slice(reader->outline->text, part->start, reader->offset);
    int64_t integer;
    if (reader->offset > whole_end)
        part->meaning = value_float(strtod(str_c(reader->outline->run, part->text), NULL));
    else
        part->meaning =
            str_to_int(part->text, 10, &integer) ? value_integer(integer) : meaning_unclear(part->text);
    return 0;
}

static int read_scalar(Reader *reader, Part *part)
{
    static const struct {
        const char *word;
        Value meaning;
    } words[] = {
        {.word = "null"},
        {.word = "true", .meaning = {.kind = VALUE_BOOLEAN, .boolean = true}},
        {.word = "false", .meaning = {.kind = VALUE_BOOLEAN}},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!str_starts_with(str_skip(reader->outline->text, reader->offset), str_from(words[i].word)))
            continue;
        part->text = str_from(words[i].word);
        part->meaning = words[i].meaning;
        reader->offset += part->text.len;
        return 0;
    }
    return peek(reader) == '"' ? read_string(reader, part) : read_number(reader, part);
}

static int read_part(Reader *reader, size_t depth, const Part **ret_part);

/* entry: (string ':')? value */
static int read_entry(Reader *reader, const Part *parent, size_t depth, Entry *entry)
{
    if (parent->kind == PART_MAP) {
        if (peek(reader) != '"')
            return expected(reader, "a key in double quotes");
        TRY(read_part(reader, depth, &entry->key));
        if (!take(reader, ":"))
            return expected(reader, "':'");
        entry->lead = reader->offset;
        skip_filler(reader);
    }
    return read_part(reader, depth, &entry->value);
}

/* collection: '{' entries? '}' | '[' entries? ']'
 * entries: entry (',' entry)* */
static int read_collection(Reader *reader, Part *part, size_t depth)
{
    const char *closer = part->kind == PART_MAP ? "}" : "]";
    part->style = STYLE_FLOW;
    reader->offset++;
    skip_filler(reader);
    while (!take(reader, closer)) {
        Entry entry = {.start = reader->offset};
        TRY(read_entry(reader, part, depth + 1, &entry));
        if (take(reader, ",")) {
            entry.comma = reader->offset - 1;
            skip_filler(reader);
            if (peek(reader) == *closer)
                return outline_refuse(reader->outline, entry.comma,
                                      "invalid JSON: nothing follows this comma");
        } else if (peek(reader) != *closer) {
            return expected(reader, text_format(reader->outline->run, "',' or '%s'", closer));
        }
        vec_push(reader->outline->run, &part->entries, entry);
    }
    return part->kind == PART_MAP ? outline_check_keys(reader->outline, part) : 0;
}

/* Also skips the filler after it. */
static int read_part(Reader *reader, size_t depth, const Part **ret_part)
{
    PartKind kind = peek(reader) == '{' ? PART_MAP : peek(reader) == '[' ? PART_LIST : PART_SCALAR;
    Part *part;
    TRY(outline_add_part(reader->outline, kind, reader->offset, depth, &part));
    TRY(kind == PART_SCALAR ? read_scalar(reader, part) : read_collection(reader, part, depth));
    part->end = reader->offset;
    skip_filler(reader);
    *ret_part = part;
    return 0;
}

int outline_read_json(Outline *outline)
{
    Reader reader = {.outline = outline};
    skip_filler(&reader);
    if (peek(&reader))
        TRY(read_part(&reader, 0, &outline->root));
    if (peek(&reader) == '{' || peek(&reader) == '[')
        return outline_refuse(outline, reader.offset,
                              "a second document starts here, and only a file with one can be edited");
    return peek(&reader) ? expected(&reader, "the end of the file") : 0;
}
