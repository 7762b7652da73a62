/* libyaml's events, with Ruby's meaning for tags and aliases. Its document API is not used, because that is
 * quadratic in the number of anchors and cannot stop at a depth. */
#include "base/utf8.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "yaml/builder.h"
#include "yaml/scalar.h"

#include <string.h>
#include <yaml.h>

#define STANDARD_TAG "tag:yaml.org,2002:"
#define NO_BREAK_SPACE "\u00a0"
#define BYTE_ORDER_MARK "\ufeff"
/* libyaml compares each %TAG directive with all before it. */
#define DIRECTIVES_MAX 1000

/* `!!omap` makes a map of a list of maps with one key each. */
typedef struct OrderedMap {
    bool is_open, is_in_entry;
    size_t nodes; /* That the entry has brought so far: its key, then its value. */
} OrderedMap;

typedef struct Reader {
    Run *run;
    const Source *source;
    yaml_parser_t parser;
    YamlBuilder builder;
    Map anchors;
    OrderedMap ordered[YAML_DEPTH_MAX + 1]; /* By the builder's depth. */
} Reader;

static SourcePos mark_pos(const Reader *reader, yaml_mark_t mark)
{
    return (SourcePos){reader->source, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

static Str line_at(Str text, uint32_t number)
{
    Str line = {0};
    while (number-- > 0)
        if (!str_next_line(&text, &line))
            return STR("");
    return line;
}

static const char *syntax_hint(const Reader *reader, SourcePos pos)
{
    Str text = utf8_skip_bom(reader->source->text), line = line_at(text, pos.line);
    Str indentation = str_slice(line, 0, strspn(str_c(reader->run, line), " \t-"));
    if (str_contains(indentation, STR("\t")))
        return "; this line is indented with a tab, and YAML allows only spaces";
    Str here = str_skip(line, utf8_offset(line, pos.column - 1));
    if (str_starts_with(here, STR("%{")))
        return "; put quotes around a value that starts with %{";
    if (str_starts_with(here, STR("```")))
        return "; remove the Markdown fence around the data";
    if (str_starts_with(here, STR("`")) || str_starts_with(here, STR("@")))
        return "; put quotes around a value that starts with ` or @";
    if (str_contains(line, STR(NO_BREAK_SPACE)) ||
        str_contains(line_at(text, pos.line - 1), STR(NO_BREAK_SPACE)))
        return "; this line or the one above has a no-break space, where YAML needs a plain one";
    if (str_starts_with(here, STR("::")))
        return "; inside { } or [ ], put quotes around a value that starts with a colon";
    if (str_starts_with(here, STR(":")))
        return "; check this line's indentation, and put quotes around a value that holds ': '";
    if (str_starts_with(here, STR("[")) || str_starts_with(here, STR("{")))
        return "; inside { } or [ ], put quotes around a value that holds a bracket";
    if (str_contains(line, STR(": [")) &&
        (str_contains(line, STR("] &&")) || str_contains(line, STR("] ||"))))
        return "; put quotes around a value that starts with [ and is not a list";
    return "";
}

static int refuse_syntax(Reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->run, yaml_offset_pos(reader->source, parser->problem_offset),
                         "invalid YAML: %s; the file must be UTF-8 text", problem);

    SourcePos pos = mark_pos(reader, parser->problem_mark);
    const char *context = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = text_format(reader->run, " %s that starts on line %zu", parser->context,
                              parser->context_mark.line + 1);
    return error_set(reader->run, pos, "invalid YAML: %s%s%s", problem, context, syntax_hint(reader, pos));
}

static bool tag_is(const yaml_char_t *tag, const char *name)
{
    Str text = str_from((const char *)tag);
    if (str_starts_with(text, STR(STANDARD_TAG)))
        return str_is(str_skip(text, strlen(STANDARD_TAG)), name);
    return str_starts_with(text, STR("!")) && str_is(str_skip(text, 1), name);
}

/* Puppet refuses Ruby objects, and passes over every tag that it does not know, such as Python's. */
static int check_tag(Reader *reader, const yaml_char_t *tag, SourcePos pos)
{
    bool is_ruby = str_starts_with(str_from((const char *)tag), STR("!ruby/")) &&
                   !tag_is(tag, "ruby/string") && !tag_is(tag, "ruby/sym") && !tag_is(tag, "ruby/symbol");
    if (is_ruby || tag_is(tag, "set") || tag_is(tag, "omap"))
        return error_set(reader->run, pos, "the YAML tag '%s' is not allowed in data", tag);
    return 0;
}

static void remember_anchor(Reader *reader, const yaml_char_t *anchor, const YamlNode *node)
{
    if (anchor)
        map_set(reader->run, &reader->anchors, str_copy(reader->run, str_from((const char *)anchor)), node);
}

static Value guess_scalar(Reader *reader, const yaml_event_t *event, Str text, SourcePos pos)
{
    YamlBuilder *builder = &reader->builder;
    /* Puppet reads the key `:name` as "name". It would also read `::1` as ":1", which nobody means. */
    if (yaml_builder_awaits_key(builder) && text.len > 1 && text.ptr[0] == ':' && text.ptr[1] != ':')
        return value_string(str_skip(text, 1));

    const char *doubt;
    Value value = yaml_scalar_guess(reader->run, text, &doubt);
    bool quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (!builder->doubts || (!doubt && !quoted) || yaml_builder_in_classes(builder))
        return value;

    bool secret = reader->source->secret;
    const char *subject = secret ? "this value" : format_for_message(reader->run, value_string(text));
    if (quoted && value.kind != VALUE_STRING && !tag_is(event->data.scalar.tag, "int") &&
        !tag_is(event->data.scalar.tag, "bool") && !tag_is(event->data.scalar.tag, "float") &&
        !tag_is(event->data.scalar.tag, "null"))
        yaml_builder_doubt(builder, pos, "%s has a tag, so Puppet ignores its quotes and reads it as %s",
                           subject, value_kind_name(value));
    else if (doubt && (secret || value.kind == VALUE_STRING))
        yaml_builder_doubt(builder, pos, "%s %s; quote it if it is text", subject, doubt);
    else if (doubt)
        yaml_builder_doubt(builder, pos, "%s %s; it is read as %s, so quote it if it is text", subject, doubt,
                           format_for_message(reader->run, value));
    return value;
}

static int type_scalar(Reader *reader, const yaml_event_t *event, Str text, SourcePos pos, Value *ret_value)
{
    const yaml_char_t *tag = event->data.scalar.tag;
    Value value = value_string(text);
    TRY(check_tag(reader, tag, pos));
    if (tag_is(tag, "binary")) {
        if (!convert_from_base64(reader->run, text, &value.string))
            return error_set(reader->run, pos, "this !!binary value is not base64");
    } else if (!event->data.scalar.quoted_implicit && !tag_is(tag, "str") && !tag_is(tag, "ruby/string") &&
               !tag_is(tag, "ruby/sym") && !tag_is(tag, "ruby/symbol")) {
        value = guess_scalar(reader, event, text, pos);
    }
    if (tag_is(tag, "float")) {
        if (value.kind == VALUE_STRING)
            convert_text_to_number(text, &value);
        if (value.kind == VALUE_INTEGER)
            value = value_float((double)value.integer);
        if (value.kind != VALUE_FLOAT)
            return error_set(reader->run, pos, "this !!float value is not a number");
    }
    *ret_value = value;
    return 0;
}

/* Valid YAML that does not mean what it seems to; or NULL. Pasted text and joined files bring in invisible
 * characters, and `unless: ! grep x` loses its negation. */
static const char *find_trap(const yaml_char_t *tag, Str text)
{
    if (tag && tag[0] == '!' && !tag_is(tag, "binary"))
        return "YAML takes this '!' for a tag and drops it; put quotes around the whole value";
    if (str_starts_with(text, STR(BYTE_ORDER_MARK)))
        return "a byte order mark is part of this text";
    if (str_starts_with(text, STR(NO_BREAK_SPACE)) || str_ends_with(text, STR(NO_BREAK_SPACE)) ||
        str_contains(text, STR(":" NO_BREAK_SPACE)) || str_starts_with(text, STR("-" NO_BREAK_SPACE)))
        return "a no-break space is part of this text; only a plain space separates in YAML";
    return NULL;
}

/* Data is read as Puppet reads it, so there a trap is only a doubt. */
static int check_unquoted(Reader *reader, const yaml_char_t *tag, Str text, SourcePos pos)
{
    const char *trap = find_trap(tag, text);
    if (trap && yaml_builder_in_classes(&reader->builder))
        return error_set(reader->run, pos, "%s", trap);
    if (trap && reader->builder.doubts)
        vec_push(reader->run, reader->builder.doubts,
                 (YamlDoubt){.pos = pos, .text = trap, .hides_data = !tag});
    return 0;
}

static int read_scalar(Reader *reader, const yaml_event_t *event, SourcePos pos)
{
    const yaml_char_t *tag = event->data.scalar.tag;
    Str text =
        str_copy(reader->run, (Str){(const char *)event->data.scalar.value, event->data.scalar.length});
    Value value;
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        TRY(check_unquoted(reader, tag, text, pos));
    TRY(type_scalar(reader, event, text, pos, &value));
    YamlNode *node =
        yaml_builder_scalar(&reader->builder, pos, tag_is(tag, "binary") ? value.string : text, value);
    node->plain = !tag && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    remember_anchor(reader, event->data.scalar.anchor, node);
    return yaml_builder_add(&reader->builder, node, pos, !tag_is(tag, "str"));
}

static int read_alias(Reader *reader, const char *anchor, SourcePos pos)
{
    const YamlNode *node = map_get(&reader->anchors, str_from(anchor));
    /* An unquoted password that starts with `*` is an alias. */
    const char *name = reader->source->secret ? "..." : anchor;
    if (!node)
        return error_set(reader->run, pos, "the alias *%s has no anchor before it; quote it if it is text",
                         name);
    if (node->nodes == 0)
        return error_set(reader->run, pos, "the alias *%s is inside its own anchor, which makes a cycle",
                         name);
    return yaml_builder_add(&reader->builder, node, pos, true);
}

static int open_collection(Reader *reader, YamlKind kind, const yaml_char_t *anchor, const yaml_char_t *tag,
                           SourcePos pos)
{
    const YamlNode *node;
    TRY(check_tag(reader, tag, pos));
    TRY(yaml_builder_open(&reader->builder, kind, pos, &node));
    remember_anchor(reader, anchor, node);
    return 0;
}

static int open_list(Reader *reader, const yaml_event_t *event, SourcePos pos)
{
    const yaml_char_t *anchor = event->data.sequence_start.anchor, *tag = event->data.sequence_start.tag;
    if (!tag_is(tag, "omap"))
        return open_collection(reader, YAML_KIND_LIST, anchor, tag, pos);
    TRY(open_collection(reader, YAML_KIND_MAP, anchor, NULL, pos));
    reader->ordered[reader->builder.depth].is_open = true;
    return 0;
}

/* Of an event right inside an ordered map: 1 if it only opens or closes an entry, else 0; or -1. */
static int follow_ordered_map(Reader *reader, yaml_event_type_t type, SourcePos pos)
{
    OrderedMap *map = &reader->ordered[reader->builder.depth];
    if (map->is_in_entry && type != YAML_MAPPING_END_EVENT) {
        map->nodes++;
        return 0;
    }
    if (!map->is_in_entry && type == YAML_SEQUENCE_END_EVENT) {
        *map = (OrderedMap){0};
        return 0;
    }
    if (map->is_in_entry ? map->nodes != 2 : type != YAML_MAPPING_START_EVENT)
        return error_set(reader->run, pos, "each item of an !!omap must be a map with one key");
    *map = (OrderedMap){.is_open = true, .is_in_entry = !map->is_in_entry};
    return 1;
}

/* 1 if more of the first document follows. */
static int read_event(Reader *reader)
{
    CLEANUP(yaml_event_delete) yaml_event_t event = {0};
    if (!yaml_parser_parse(&reader->parser, &event))
        return refuse_syntax(reader);

    SourcePos pos = mark_pos(reader, event.start_mark);
    int is_frame =
        reader->ordered[reader->builder.depth].is_open ? follow_ordered_map(reader, event.type, pos) : 0;
    if (is_frame != 0)
        return is_frame;
    switch (event.type) {
    case YAML_SCALAR_EVENT:
        TRY(read_scalar(reader, &event, pos));
        return 1;
    case YAML_ALIAS_EVENT:
        TRY(read_alias(reader, (const char *)event.data.alias.anchor, pos));
        return 1;
    case YAML_SEQUENCE_START_EVENT:
        TRY(open_list(reader, &event, pos));
        return 1;
    case YAML_MAPPING_START_EVENT:
        TRY(open_collection(reader, YAML_KIND_MAP, event.data.mapping_start.anchor,
                            event.data.mapping_start.tag, pos));
        return 1;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        yaml_builder_close(&reader->builder);
        return 1;
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT:
        return 1;
    default:
        return 0;
    }
}

/* Whether anything but markers and comments follows. Generators often end a file with `---`. */
static bool has_more_content(Reader *reader)
{
    for (;;) {
        CLEANUP(yaml_event_delete) yaml_event_t event = {0};
        if (!yaml_parser_parse(&reader->parser, &event))
            return true;
        if (event.type == YAML_STREAM_END_EVENT || event.type == YAML_NO_EVENT)
            return false;
        if (event.type != YAML_DOCUMENT_START_EVENT && event.type != YAML_DOCUMENT_END_EVENT &&
            (event.type != YAML_SCALAR_EVENT || event.data.scalar.length > 0))
            return true;
    }
}

/* Puppet reads no further either. */
static void doubt_the_rest(Reader *reader)
{
    CLEANUP(yaml_event_delete) yaml_event_t start = {0};
    if (!yaml_parser_parse(&reader->parser, &start))
        vec_push(reader->run, reader->builder.doubts,
                 (YamlDoubt){.pos = mark_pos(reader, reader->parser.problem_mark),
                             .text = "the document has ended, and the rest of the file is not read",
                             .hides_data = true});
    else if (start.type == YAML_DOCUMENT_START_EVENT && has_more_content(reader))
        vec_push(reader->run, reader->builder.doubts,
                 (YamlDoubt){.pos = mark_pos(reader, start.start_mark),
                             .text = "a second document starts here, and only the first is read",
                             .hides_data = true});
}

static int check_directives(Run *run, const Source *source)
{
    Str rest = source->text;
    for (size_t count = 0; str_cut(rest, STR("%TAG"), &(Str){0}, &rest); count++)
        if (count == DIRECTIVES_MAX)
            return error_set(run, (SourcePos){source}, "it has more than %d %%TAG directives",
                             DIRECTIVES_MAX);
    return 0;
}

static void reader_done(Reader *reader)
{
    yaml_parser_delete(&reader->parser);
}

/* 1 if `has_types` made a difference, 0 if not, or -1. */
static int read_document(Run *run, const Source *source, bool has_types, YamlDoubtList *doubts,
                         const YamlNode **ret_root)
{
    CLEANUP(reader_done)
    Reader reader = {run, source, .builder = {.run = run, .doubts = doubts, .has_types = has_types}};
    TRY(check_directives(run, source));
    if (!yaml_parser_initialize(&reader.parser))
        return refuse_syntax(&reader);
    yaml_parser_set_input_string(
        &reader.parser, (const unsigned char *)(source->text.len ? source->text.ptr : ""), source->text.len);
    int more;
    while ((more = read_event(&reader)) > 0)
        continue;
    TRY(more);
    if (!reader.builder.root)
        reader.builder.root = yaml_builder_scalar(&reader.builder, (SourcePos){source, 1, 1}, STR(""), UNDEF);
    else if (doubts)
        doubt_the_rest(&reader);
    *ret_root = reader.builder.root;
    return reader.builder.went_by_has_types;
}

/* Only its content tells whether YAML_TYPES_KEY holds data or types, which are read by the rules of classes.
 */
int yaml_read(Run *run, const Source *source, YamlDoubtList *doubts, const YamlNode **ret_root)
{
    size_t earlier_doubts = doubts ? doubts->count : 0;
    const YamlNode *root;
    int is_in_doubt = read_document(run, source, false, doubts, &root);
    TRY(is_in_doubt);
    if (!is_in_doubt || !yaml_find_definitions(root, YAML_TYPES_KEY)) {
        *ret_root = root;
        return 0;
    }
    if (doubts)
        doubts->count = earlier_doubts;
    return read_document(run, source, true, doubts, ret_root) < 0 ? -1 : 0;
}
