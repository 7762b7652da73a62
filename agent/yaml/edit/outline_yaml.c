/* An outline from libyaml's events. They give the values and their places. Between two values of a valid file
 * there is only punctuation and filler, so the dashes, colons and commas are found by skipping the filler. */
#include "base/utf8.h"
#include "yaml/edit/meaning.h"
#include "yaml/edit/outline.h"

#include <errno.h>
#include <yaml.h>

#define DIGITS "0123456789"

typedef struct Reader {
    Outline *outline;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t index, offset; /* One place, in characters and in bytes. */
    Map anchors;
} Reader;

/* A mark counts characters. Each is near the one before it. */
static size_t offset_of(Reader *reader, yaml_mark_t mark)
{
    Str text = reader->outline->text;
    for (; reader->index > mark.index; reader->index--)
        while (((unsigned char)text.ptr[--reader->offset] & 0xc0) == 0x80)
            continue;
    for (uint32_t code; reader->index < mark.index && reader->offset < text.len; reader->index++)
        reader->offset += utf8_decode(str_skip(text, reader->offset), &code);
    return reader->offset;
}

static int next_event(Reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    size_t offset =
        parser->error == YAML_READER_ERROR ? parser->problem_offset : offset_of(reader, parser->problem_mark);
    const char *context = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = text_format(reader->outline->run, " %s that starts on line %zu", parser->context,
                              parser->context_mark.line + 1);
    return outline_refuse(reader->outline, offset, "invalid YAML: %s%s",
                          parser->problem ? parser->problem : "out of memory", context);
}

static size_t skip_property(const Outline *outline, size_t offset)
{
    bool is_anchor = outline_at(outline, offset) == '&';
    bool is_verbatim = !is_anchor && outline_at(outline, offset + 1) == '<';
    const char *ends = is_anchor ? " \t\r\n,]}:?" : is_verbatim ? " \t\r\n>" : " \t\r\n,]}";
    while (!strchr(ends, outline_at(outline, offset)))
        offset++;
    return offset + (is_verbatim && outline_at(outline, offset) == '>');
}

static void read_properties(Reader *reader, Part *part, const yaml_char_t *anchor, const yaml_char_t *tag)
{
    const Outline *outline = reader->outline;
    for (int count = !!anchor + !!tag; count > 0; count--) {
        part->marked = skip_property(outline, part->body);
        part->body = outline_skip_filler(outline, part->marked);
    }
    if (tag)
        part->tag = str_copy(outline->run, str_from((const char *)tag));
    if (anchor) {
        part->anchor = str_copy(outline->run, str_from((const char *)anchor));
        map_set(outline->run, &reader->anchors, part->anchor, part);
    }
}

static size_t count_blank_last_lines(Str text)
{
    size_t count = 0;
    while (str_ends_with(text, STR("\n")))
        text.len--;
    for (; text.len > 0 && strchr(" \t\n", text.ptr[text.len - 1]); text.len--)
        count += text.ptr[text.len - 1] == '\n';
    return count;
}

/* libyaml's mark is after the blank lines that follow, which are the scalar's only if it keeps them. */
static size_t block_scalar_end(const Outline *outline, const Part *part, size_t mark)
{
    size_t indicator = part->body + 1;
    if (outline_at(outline, indicator) && strchr(DIGITS, outline_at(outline, indicator)))
        indicator++;
    size_t last = outline_column(outline, mark) == 0 ? outline_previous_end(outline, mark) : mark;
    if (outline_at(outline, indicator) == '+')
        return MAX_OF(last, part->body + 1);
    size_t end = last;
    while (end > part->body && outline_starts_line(outline, end))
        end = outline_previous_end(outline, end);
    for (size_t count = count_blank_last_lines(part->text); count > 0 && end < last; count--)
        end = outline_line_end(outline, outline_next_line(outline, end));
    return MAX_OF(end, part->body + 1);
}

static void read_scalar(Reader *reader, Part *part)
{
    const Outline *outline = reader->outline;
    const yaml_event_t *event = &reader->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    read_properties(reader, part, event->data.scalar.anchor, event->data.scalar.tag);
    part->text =
        str_copy(outline->run, (Str){(const char *)event->data.scalar.value, event->data.scalar.length});
    part->style = style == YAML_PLAIN_SCALAR_STYLE           ? STYLE_PLAIN
                  : style == YAML_SINGLE_QUOTED_SCALAR_STYLE ? STYLE_SINGLE_QUOTED
                  : style == YAML_DOUBLE_QUOTED_SCALAR_STYLE ? STYLE_DOUBLE_QUOTED
                                                             : STYLE_BLOCK;
    part->meaning = part->tag.len > 0            ? meaning_unclear(part->text)
                    : part->style == STYLE_PLAIN ? meaning_of_plain(outline->run, part->text)
                                                 : value_string(part->text);
    part->end = offset_of(reader, event->end_mark);
    if (part->style == STYLE_BLOCK)
        part->end = block_scalar_end(outline, part, part->end);
    if (part->style == STYLE_PLAIN && part->text.len == 0)
        part->body = part->end = part->marked;
}

static int read_alias(Reader *reader, Part *part)
{
    /* It is not named, since an unquoted password that starts with `*` is an alias. */
    Part *target = map_get(&reader->anchors, str_from((const char *)reader->event.data.alias.anchor));
    if (!target)
        return outline_refuse(reader->outline, part->start,
                              "invalid YAML: this alias has no anchor before it");
    if (!target->first_alias)
        target->first_alias = part;
    part->target = target;
    part->end = offset_of(reader, reader->event.end_mark);
    return 0;
}

static int read_part(Reader *reader, size_t depth, Part **ret_part);

/* Just after the sign, if that is what comes next; else 0. */
static size_t after_sign(const Outline *outline, size_t offset, char sign)
{
    offset = outline_skip_filler(outline, offset);
    return outline_at(outline, offset) == sign ? offset + 1 : 0;
}

/* libyaml gives what is left out the place of whatever follows. */
static void place_if_left_out(Part *part, size_t offset)
{
    if (part->kind == PART_SCALAR && part->start == part->end)
        part->start = part->marked = part->body = part->end = offset;
}

static int read_entry(Reader *reader, const Part *parent, size_t depth, Entry *entry)
{
    const Outline *outline = reader->outline;
    Part *key = NULL, *value;
    if (parent->kind == PART_MAP) {
        TRY(read_part(reader, depth, &key));
        place_if_left_out(key, MAX_OF(entry->start, after_sign(outline, entry->start, '?')));
        TRY(next_event(reader));
        entry->lead = after_sign(outline, key->end, ':');
    } else if (parent->style == STYLE_BLOCK) {
        entry->lead = after_sign(outline, entry->start, '-');
    }
    TRY(read_part(reader, depth, &value));
    place_if_left_out(value, entry->lead ? entry->lead : key ? key->end : entry->start);
    entry->key = key;
    entry->value = value;
    return 0;
}

static int read_collection(Reader *reader, Part *part, size_t depth)
{
    const Outline *outline = reader->outline;
    const yaml_event_t *event = &reader->event;
    bool is_map = part->kind == PART_MAP;
    if (is_map)
        read_properties(reader, part, event->data.mapping_start.anchor, event->data.mapping_start.tag);
    else
        read_properties(reader, part, event->data.sequence_start.anchor, event->data.sequence_start.tag);
    bool is_flow = is_map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                          : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    /* The map in `[a: 1]` has none. */
    bool has_brackets = is_flow && outline_at(outline, part->body) == (is_map ? '{' : '[') &&
                        offset_of(reader, event->end_mark) > part->body;
    part->style = is_flow ? STYLE_FLOW : STYLE_BLOCK;
    part->end = part->body;

    for (size_t next = part->body + has_brackets;;) {
        TRY(next_event(reader));
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
            break;
        Entry entry = {.start = outline_skip_filler(outline, next)};
        TRY(read_entry(reader, part, depth + 1, &entry));
        next = part->end = entry.value->end;
        if (has_brackets && after_sign(outline, next, ',')) {
            next = after_sign(outline, next, ',');
            entry.comma = next - 1;
        }
        vec_push(outline->run, &part->entries, entry);
    }
    if (has_brackets)
        part->end = offset_of(reader, event->end_mark);
    return is_map ? outline_check_keys(outline, part) : 0;
}

/* The one that starts with the current event. Its last event is then current. */
static int read_part(Reader *reader, size_t depth, Part **ret_part)
{
    yaml_event_type_t type = reader->event.type;
    PartKind kind = type == YAML_MAPPING_START_EVENT    ? PART_MAP
                    : type == YAML_SEQUENCE_START_EVENT ? PART_LIST
                    : type == YAML_ALIAS_EVENT          ? PART_ALIAS
                                                        : PART_SCALAR;
    size_t start = offset_of(reader, reader->event.start_mark);
    Part *part;
    if (kind == PART_SCALAR && type != YAML_SCALAR_EVENT)
        return outline_refuse(reader->outline, start, "invalid YAML: a value is missing");
    TRY(outline_add_part(reader->outline, kind, start, depth, &part));
    if (kind == PART_SCALAR)
        read_scalar(reader, part);
    else
        TRY(kind == PART_ALIAS ? read_alias(reader, part) : read_collection(reader, part, depth));
    *ret_part = part;
    return 0;
}

/* libyaml compares each of them with all before it, so they are refused before it sees them. */
static int refuse_tag_directives(const Outline *outline)
{
    size_t offset = outline_skip_filler(outline, 0);
    for (; outline_at(outline, offset) == '%';
         offset = outline_skip_filler(outline, outline_line_end(outline, offset)))
        if (str_starts_with(str_skip(outline->text, offset), STR("%TAG")))
            return outline_refuse(outline, offset, "a file with a %%TAG directive cannot be edited");
    return 0;
}

static void reader_done(Reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

int outline_read_yaml(Outline *outline)
{
    CLEANUP(reader_done) Reader reader = {.outline = outline};
    TRY(refuse_tag_directives(outline));
    if (!yaml_parser_initialize(&reader.parser))
        return error_errno(outline->run, ENOMEM, "cannot read YAML");
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)outline->text.ptr, outline->text.len);
    TRY(next_event(&reader));
    TRY(next_event(&reader));
    if (reader.event.type == YAML_STREAM_END_EVENT)
        return 0;

    Part *root;
    TRY(next_event(&reader));
    TRY(read_part(&reader, 0, &root));
    TRY(next_event(&reader));
    size_t end = offset_of(&reader, reader.event.end_mark);
    size_t next = outline_skip_filler(outline, end);
    if (outline_at(outline, next) != '%')
        TRY(next_event(&reader));
    if (reader.event.type != YAML_STREAM_END_EVENT)
        return outline_refuse(outline, next,
                              "a second document starts here, and only a file with one can be edited");
    outline->root = root;
    return 0;
}
