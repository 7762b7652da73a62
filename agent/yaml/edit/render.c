#include "yaml/edit/render.h"

#include "base/utf8.h"
#include "lang/format.h"
#include "yaml/edit/meaning.h"

#include <ctype.h>
#include <math.h>

#define USUAL_INDENT 2

Layout layout_default(DataFormat format)
{
    return (Layout){.format = format,
                    .map_indent = USUAL_INDENT,
                    .list_indent = USUAL_INDENT,
                    .dash_width = USUAL_INDENT,
                    .colon = STR(": "),
                    .comma = STR(", ")};
}

/* Control characters, what YAML 1.1 takes for a line end, the byte order mark and the non-characters. */
static bool needs_escape(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || code == 0xfffe || code == 0xffff;
}

static bool is_printable(Str text, const char *also)
{
    for (uint32_t code; text.len > 0;) {
        text = str_skip(text, utf8_decode(text, &code));
        if (needs_escape(code) && !(code > 0 && code < ' ' && strchr(also, (int)code)))
            return false;
    }
    return true;
}

/* With the escapes that JSON and YAML share. */
static void add_double_quoted(Buf *out, Str text)
{
    buf_add_char(out, '"');
    while (text.len > 0) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        if (code == '"' || code == '\\')
            buf_printf(out, "\\%c", (char)code);
        else if (code == '\n' || code == '\r' || code == '\t')
            buf_add_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        else if (needs_escape(code))
            buf_printf(out, "\\u%04x", code);
        else
            buf_add(out, str_slice(text, 0, size));
        text = str_skip(text, size);
    }
    buf_add_char(out, '"');
}

static bool has_any(Str text, const char *characters)
{
    for (size_t i = 0; i < text.len; i++)
        if (strchr(characters, text.ptr[i]))
            return true;
    return false;
}

static bool can_be_plain(Run *run, Str text, bool in_brackets)
{
    if (text.len == 0 || !is_printable(text, "") || has_any(str_slice(text, 0, 1), "-?:,[]{}#&*!|>'\"%@` ") ||
        has_any(str_skip(text, text.len - 1), ": ") || str_contains(text, STR(": ")) ||
        str_contains(text, STR(" #")) || str_starts_with(text, STR("...")) ||
        (in_brackets && has_any(text, ",[]{}:?")))
        return false;
    /* These two are booleans in YAML 1.1. And Ruby drops the commas of what starts like a number. */
    if (str_equal_fold(text, STR("y")) || str_equal_fold(text, STR("n")) ||
        (has_any(str_slice(text, 0, 1), "0123456789+.") && has_any(text, ",")))
        return false;
    /* Go reads `0X1F` and `0O17` as numbers too. */
    Str digits = str_skip(text, text.ptr[0] == '+');
    if (digits.len > 2 && digits.ptr[0] == '0' && has_any(str_slice(digits, 1, 2), "xXoObB"))
        return false;
    return meaning_of_plain(run, text).kind == VALUE_STRING;
}

static void add_string(Buf *out, const Layout *layout, Str text, bool in_brackets)
{
    bool is_yaml = layout->format == DATA_YAML;
    if (is_yaml && layout->quotes == STYLE_SINGLE_QUOTED && is_printable(text, ""))
        buf_printf(out, "'%.*s'", STR_ARG(str_replace(out->run, text, STR("'"), STR("''"))));
    else if (is_yaml && layout->quotes != STYLE_DOUBLE_QUOTED && can_be_plain(out->run, text, in_brackets))
        buf_add(out, text);
    else
        add_double_quoted(out, text);
}

static void add_scalar(Buf *out, const Layout *layout, Value value, bool in_brackets)
{
    if (value.kind == VALUE_STRING)
        add_string(out, layout, value.string, in_brackets);
    else if (value.kind == VALUE_BINARY)
        buf_add(out, value.string);
    else if (value.kind == VALUE_INTEGER)
        buf_printf(out, "%lld", (long long)value.integer);
    else if (value.kind == VALUE_FLOAT && isfinite(value.real))
        format_float(out, value.real);
    else if (value.kind == VALUE_FLOAT)
        buf_add_text(out, isnan(value.real) ? ".nan" : value.real < 0 ? "-.inf" : ".inf");
    else
        buf_add_text(out, value.kind != VALUE_BOOLEAN ? "null" : value.boolean ? "true" : "false");
}

static size_t count_entries(Value value)
{
    return value.kind == VALUE_HASH ? value.hash->count : value.kind == VALUE_ARRAY ? value.array->count : 0;
}

static Layout inner_layout(const Layout *layout)
{
    Layout inner = *layout;
    inner.quotes = STYLE_PLAIN;
    return inner;
}

void render_flow_entry(Buf *out, const Layout *layout, const Value *key, Value value)
{
    if (key) {
        render_flow(out, layout, *key);
        buf_add(out, layout->colon);
    }
    render_flow(out, layout, value);
}

void render_flow(Buf *out, const Layout *layout, Value value)
{
    bool is_map = value.kind == VALUE_HASH, has_lines = layout->indent.len > 0;
    if (!is_map && value.kind != VALUE_ARRAY) {
        add_scalar(out, layout, value, true);
        return;
    }
    Layout inner = inner_layout(layout);
    inner.margin = str_concat(out->run, layout->margin, layout->indent);
    buf_add_char(out, is_map ? '{' : '[');
    for (size_t i = 0; i < count_entries(value); i++) {
        if (i > 0)
            buf_add(out, has_lines ? STR(",") : layout->comma);
        if (has_lines)
            buf_printf(out, "\n%.*s", STR_ARG(inner.margin));
        render_flow_entry(out, &inner, is_map ? &value.hash->items[i].key : NULL,
                          is_map ? value.hash->items[i].value : value.array->items[i]);
    }
    if (has_lines && count_entries(value) > 0)
        buf_printf(out, "\n%.*s", STR_ARG(layout->margin));
    buf_add_char(out, is_map ? '}' : ']');
}

/* Text that `|` or `|-` alone describes, and that an editor which trims lines would not change. */
static bool suits_block_scalar(const Layout *layout, Value value)
{
    if (value.kind != VALUE_STRING || layout->avoids_block_scalars)
        return false;
    Str text = value.string;
    return str_contains(text, STR("\n")) && is_printable(text, "\n\t") &&
           !isspace((unsigned char)text.ptr[0]) && !str_ends_with(text, STR("\n\n")) &&
           !has_any(str_skip(text, text.len - 1), " \t") && !str_contains(text, STR(" \n")) &&
           !str_contains(text, STR("\t\n"));
}

static void start_line(Buf *out, size_t column)
{
    buf_add_char(out, '\n');
    buf_add_repeated(out, ' ', column);
}

void render_after(Buf *out, const Layout *layout, bool is_dash, size_t column, Value value)
{
    if (count_entries(value) > 0) {
        column += is_dash                    ? layout->dash_width
                  : value.kind == VALUE_HASH ? layout->map_indent
                                             : layout->list_indent;
        if (is_dash)
            buf_add_repeated(out, ' ', layout->dash_width - 1);
        else
            start_line(out, column);
        render_block(out, layout, column, value);
        return;
    }
    buf_add_repeated(out, ' ', is_dash ? layout->dash_width - 1 : 1);
    if (suits_block_scalar(layout, value)) {
        buf_add_text(out, str_ends_with(value.string, STR("\n")) ? "|" : "|-");
        column += is_dash ? layout->dash_width : layout->map_indent;
        for (Str rest = value.string, line; str_next_line(&rest, &line); buf_add(out, line))
            start_line(out, line.len > 0 ? column : 0);
    } else if (value.kind == VALUE_HASH || value.kind == VALUE_ARRAY) {
        render_flow(out, layout, value);
    } else {
        add_scalar(out, layout, value, false);
    }
}

void render_block(Buf *out, const Layout *layout, size_t column, Value value)
{
    Layout inner = inner_layout(layout);
    bool is_map = value.kind == VALUE_HASH;
    for (size_t i = 0; i < count_entries(value); i++) {
        if (i > 0)
            start_line(out, column);
        if (is_map)
            add_scalar(out, &inner, value.hash->items[i].key, false);
        buf_add_char(out, is_map ? ':' : '-');
        render_after(out, &inner, !is_map, column,
                     is_map ? value.hash->items[i].value : value.array->items[i]);
    }
}
