#include "yaml/edit/outline.h"

#include "base/utf8.h"
#include "yaml/builder.h"
#include "yaml/edit/meaning.h"

SourcePos outline_pos(const Outline *outline, size_t offset)
{
    SourcePos pos = yaml_offset_pos(&(Source){.text = outline->text}, offset);
    pos.source = outline->source;
    return pos;
}

bool part_is_merge_key(const Part *key)
{
    return key && key->kind == PART_SCALAR && key->style == STYLE_PLAIN && str_is(key->text, "<<");
}

char outline_at(const Outline *outline, size_t offset)
{
    if (offset >= outline->text.len)
        return 0;
    return outline->text.ptr[offset];
}

size_t outline_line_start(const Outline *outline, size_t offset)
{
    while (offset > 0 && outline_at(outline, offset - 1) != '\n')
        offset--;
    return offset;
}

size_t outline_line_end(const Outline *outline, size_t offset)
{
    while (offset < outline->text.len && !strchr("\r\n", outline->text.ptr[offset]))
        offset++;
    return offset;
}

size_t outline_next_line(const Outline *outline, size_t offset)
{
    offset = outline_line_end(outline, offset);
    offset += outline_at(outline, offset) == '\r';
    return offset + (outline_at(outline, offset) == '\n');
}

size_t outline_previous_end(const Outline *outline, size_t offset)
{
    offset = outline_line_start(outline, offset);
    offset -= offset > 0;
    return offset - (offset > 0 && outline_at(outline, offset - 1) == '\r');
}

size_t outline_column(const Outline *outline, size_t offset)
{
    return offset - outline_line_start(outline, offset);
}

bool outline_same_line(const Outline *outline, size_t first, size_t second)
{
    return !str_contains(str_slice(outline->text, first, second), STR("\n"));
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

size_t outline_skip_blanks(const Outline *outline, size_t offset)
{
    while (is_blank(outline_at(outline, offset)))
        offset++;
    return offset;
}

size_t outline_before_blanks(const Outline *outline, size_t offset)
{
    while (offset > 0 && is_blank(outline_at(outline, offset - 1)))
        offset--;
    return offset;
}

/* A comment that is never closed is none. */
static size_t skip_comment(const Outline *outline, size_t offset)
{
    Str rest = str_skip(outline->text, offset);
    if (str_starts_with(rest, outline->format == DATA_JSON ? STR("//") : STR("#")))
        return outline_line_end(outline, offset);
    if (outline->format != DATA_JSON || !str_starts_with(rest, STR("/*")))
        return offset;
    size_t length = str_find(str_skip(rest, strlen("/*")), STR("*/"));
    return length == STR_NOT_FOUND ? offset : offset + length + strlen("/**/");
}

static size_t skip_blanks_and_comments(const Outline *outline, size_t offset)
{
    for (size_t before = SIZE_MAX; before != offset;) {
        before = offset;
        offset = skip_comment(outline, outline_skip_blanks(outline, offset));
    }
    return offset;
}

static bool is_line_end(const Outline *outline, size_t offset)
{
    return outline_at(outline, offset) == '\n' || outline_at(outline, offset) == '\r';
}

size_t outline_skip_filler(const Outline *outline, size_t offset)
{
    while (is_line_end(outline, offset = skip_blanks_and_comments(outline, offset)))
        offset++;
    return offset;
}

bool outline_starts_line(const Outline *outline, size_t offset)
{
    offset = outline_before_blanks(outline, offset);
    return offset == 0 || outline_at(outline, offset - 1) == '\n';
}

bool outline_ends_line(const Outline *outline, size_t offset, size_t *ret_end)
{
    offset = skip_blanks_and_comments(outline, offset);
    if (offset < outline->text.len && !is_line_end(outline, offset))
        return false;
    *ret_end = offset;
    return true;
}

int outline_add_part(Outline *outline, PartKind kind, size_t offset, size_t depth, Part **ret_part)
{
    if (depth >= YAML_DEPTH_MAX && (kind == PART_LIST || kind == PART_MAP))
        return outline_refuse(outline, offset, "lists and maps are nested more than %d deep", YAML_DEPTH_MAX);
    if (++outline->n_parts > YAML_EXPANDED_NODES_MAX)
        return outline_refuse(outline, offset, "the file has more than %d values", YAML_EXPANDED_NODES_MAX);
    Part *part = NEW(outline->run, Part);
    *part = (Part){.kind = kind, .start = offset, .marked = offset, .body = offset, .end = offset};
    *ret_part = part;
    return 0;
}

int outline_check_keys(const Outline *outline, const Part *map)
{
    Hash seen = {0};
    for (size_t i = 0; i < map->entries.count && map->entries.count > 1; i++) {
        const Entry *entry = &map->entries.items[i];
        const Part *key = part_resolve(entry->key);
        if (key->kind != PART_SCALAR || part_is_merge_key(key))
            continue;
        const Value *first = hash_get(&seen, meaning_of_key(key));
        if (first)
            return outline_refuse(outline, entry->key->start,
                                  "duplicate key: line %u has it too, and programs differ in which they read",
                                  outline_pos(outline, (size_t)first->integer).line);
        hash_set(outline->run, &seen, meaning_of_key(key), value_integer((int64_t)entry->key->start));
    }
    return 0;
}

static int check_encoding(const Outline *outline)
{
    Str text = outline->text;
    if (str_starts_with(text, STR("\xff\xfe")) || str_starts_with(text, STR("\xfe\xff")) ||
        str_has_nul(str_slice(text, 0, 2)))
        return outline_refuse(outline, 0, "the file is UTF-16 or UTF-32; save it as UTF-8");
    for (size_t offset = 0; offset < text.len;) {
        uint32_t code;
        size_t size = utf8_decode(str_skip(text, offset), &code);
        if (code == UTF8_INVALID || code == 0)
            return outline_refuse(outline, offset, "the file is not UTF-8 text");
        if (code == '\r' && outline_at(outline, offset + 1) != '\n')
            return outline_refuse(outline, offset, "this line ends in a CR alone, and not in LF or CRLF");
        offset += size;
    }
    return 0;
}

int outline_read(Run *run, const Source *source, DataFormat format, Str file, Outline *ret_outline)
{
    Outline outline = {
        .run = run, .source = source, .format = format, .text = file.len ? utf8_skip_bom(file) : STR("")};
    if (file.len > YAML_SIZE_MAX)
        return error_set(run, (SourcePos){.source = source}, "the file is larger than %zu MiB",
                         YAML_SIZE_MAX / MIB);
    TRY(check_encoding(&outline));
    TRY(format == DATA_JSON ? outline_read_json(&outline) : outline_read_yaml(&outline));
    if (!outline.root) {
        Part *nothing;
        TRY(outline_add_part(&outline, PART_SCALAR, outline.text.len, 0, &nothing));
        outline.root = nothing;
    }
    *ret_outline = outline;
    return 0;
}
