#include "lang/format.h"

#include "base/base64.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "lang/convert.h"
#include "lang/datatype.h"
#include "lang/text/character.h"
#include "lang/text/letter_case.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In characters. */
#define MESSAGE_VALUE_MAX 200

typedef enum Style { STYLE_INTERPOLATED, STYLE_QUOTED, STYLE_MANIFEST, STYLE_RUBY } Style;

void format_float(Buf *out, double number)
{
    if (!isfinite(number)) {
        buf_add_text(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[32];
    int decimals = -1;
    do {
        snprintf(text, sizeof text, "%.*e", ++decimals, number);
    } while (decimals + 1 < DBL_DECIMAL_DIG && strtod(text, NULL) != number);

    const char *exponent_text = strchr(text, 'e');
    int exponent = (int)strtol(exponent_text + 1, NULL, 10);
    if (exponent < -4 || (exponent >= DBL_DIG && decimals <= exponent))
        buf_printf(out, "%.*s%s%s", (int)(exponent_text - text), text, decimals ? "" : ".0", exponent_text);
    else
        buf_printf(out, "%.*f", MAX_OF(decimals - exponent, 1), number);
}

static void add_double_quoted(Buf *out, Str text)
{
    static const char special[] = "\t\n\r\"$\\", escaped[] = "tnr\"$\\";
    buf_add_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        const char *found = c ? strchr(special, c) : NULL;
        if (found)
            buf_printf(out, "\\%c", escaped[found - special]);
        else if ((unsigned char)c < ' ')
            buf_printf(out, "\\u{%X}", c);
        else
            buf_add_char(out, c);
    }
    buf_add_char(out, '"');
}

void format_quoted(Buf *out, Str text, bool doubled)
{
    for (size_t i = 0; i < text.len; i++)
        doubled |= (unsigned char)text.ptr[i] < ' ';
    if (doubled) {
        add_double_quoted(out, text);
        return;
    }
    /* Like Puppet, this takes a backslash in the text as an escape already. */
    buf_add_char(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\\' && i + 1 < text.len)
            buf_add_char(out, text.ptr[i++]);
        else if (text.ptr[i] == '\'')
            buf_add_char(out, '\\');
        buf_add_char(out, text.ptr[i]);
    }
    buf_add_char(out, '\'');
}

static void add_ruby_string(Buf *out, Str text)
{
    static const char special[] = "\t\n\r\f\v\b\a\033\"\\", escaped[] = "tnrfvbae\"\\";
    buf_add_char(out, '"');
    for (size_t size; text.len; text = str_skip(text, size)) {
        uint32_t code;
        size = utf8_decode(text, &code);
        const char *found = code ? strchr(special, text.ptr[0]) : NULL;
        if (found)
            buf_printf(out, "\\%c", escaped[found - special]);
        else if (code == '#' && text.len > 1 && is_one_of(text.ptr[1], "{$@"))
            buf_add_text(out, "\\#");
        else if (code == UTF8_INVALID || code == 0x7F)
            buf_printf(out, "\\x%02X", (unsigned char)text.ptr[0]);
        else if (code < ' ' || (code > 0x7F && code < 0xA0))
            buf_printf(out, "\\u%04X", code);
        else
            buf_add(out, str_slice(text, 0, size));
    }
    buf_add_char(out, '"');
}

static void add_regexp(Buf *out, const char *open, Str source, const char *close)
{
    buf_add_text(out, open);
    for (size_t i = 0; i < source.len; i++) {
        unsigned char c = (unsigned char)source.ptr[i];
        if (c == '\\' && i + 1 < source.len)
            buf_add(out, str_slice(source, i, i + 2));
        else if (c == '/')
            buf_add_text(out, "\\/");
        else if (iscntrl(c) && !isspace(c))
            buf_printf(out, "\\x%02X", c);
        else
            buf_add_char(out, (char)c);
        i += c == '\\';
    }
    buf_add_text(out, close);
}

static int add_value(Buf *out, Value value, Style style);

static int add_collection(Buf *out, Value value, Style style)
{
    bool is_array = value.kind == VALUE_ARRAY;
    size_t count = is_array ? value.array->count : value.hash->count;
    TRY(run_check_stack(out->run, NO_POS));
    buf_add_char(out, is_array ? '[' : '{');
    for (size_t i = 0; i < count; i++) {
        /* Four bytes are the most that a character takes. */
        if (style == STYLE_MANIFEST && out->len > 4 * (size_t)MESSAGE_VALUE_MAX)
            break;
        buf_add_text(out, i ? ", " : "");
        if (!is_array) {
            TRY(add_value(out, value.hash->items[i].key, style));
            buf_add_text(out, style == STYLE_RUBY ? "=>" : " => ");
        }
        TRY(add_value(out, is_array ? value.array->items[i] : value.hash->items[i].value, style));
    }
    buf_add_char(out, is_array ? ']' : '}');
    return 0;
}

static void add_reference(Buf *out, Value value)
{
    Reference reference = *value.reference;
    if (!reference.is_attribute) {
        datatype_append(out, datatype_from_value(out->run, value));
        return;
    }
    if (str_is(reference.type, "Class"))
        reference.title = text_capitalize_parts(out->run, reference.title, STR("::"), STR("::"));
    buf_printf(out, "%.*s[%.*s]", STR_ARG(reference.type), STR_ARG(reference.title));
}

static int add_instance_of(Buf *out, Value value)
{
    const DataType *type;
    TRY(datatype_infer(out->run, value, &type));
    buf_add_text(out, "Instance of ");
    datatype_append(out, type);
    return 0;
}

static int add_time(Buf *out, Value time)
{
    Str format = time.kind == VALUE_TIMESTAMP ? STR("%FT%T.%N %Z") : STR("%D-%H:%M:%S.%-N"), text;
    TRY(format_strftime(out->run, time, format, STR(""), &text));
    buf_add(out, text);
    return 0;
}

static void add_notation(Buf *out, Value value, Style style)
{
    Str text = value.notation->text;
    if (style == STYLE_INTERPOLATED || style == STYLE_RUBY) {
        buf_add(out,
                style == STYLE_RUBY && value.kind == VALUE_SEMVER_RANGE ? value.notation->identity : text);
        return;
    }
    buf_add_text(out, value.kind == VALUE_URI ? "URI(" : "");
    format_quoted(out, style == STYLE_MANIFEST ? secrets_mask(out->run, text) : text, false);
    buf_add_text(out, value.kind == VALUE_URI ? ")" : "");
}

static int add_value(Buf *out, Value value, Style style)
{
    switch (value.kind) {
    case VALUE_UNDEF:
        buf_add_text(out, style == STYLE_RUBY           ? (value_is_undef_symbol(value) ? ":undef" : "nil")
                          : style == STYLE_INTERPOLATED ? ""
                                                        : "undef");
        break;
    case VALUE_DEFAULT:
        buf_add_text(out, style == STYLE_RUBY ? ":default" : "default");
        break;
    case VALUE_BOOLEAN:
        buf_add_text(out, value.boolean ? "true" : "false");
        break;
    case VALUE_INTEGER:
        buf_printf(out, "%" PRId64, value.integer);
        break;
    case VALUE_FLOAT:
        format_float(out, value.real);
        break;
    case VALUE_STRING:
        if (style == STYLE_RUBY)
            add_ruby_string(out, value.string);
        else if (style == STYLE_MANIFEST) /* Once quoted or cut short, a secret would no longer be found. */
            format_quoted(out, secrets_mask(out->run, value.string), false);
        else if (style == STYLE_QUOTED)
            format_quoted(out, value.string, false);
        else
            buf_add(out, value.string);
        break;
    case VALUE_BINARY:
        buf_add(out, base64_text(out->run, value.string, BASE64_STRICT));
        break;
    case VALUE_REGEXP:
        add_regexp(out, "/", value.string, "/");
        break;
    case VALUE_ARRAY:
    case VALUE_HASH:
        return add_collection(out, value, style);
    case VALUE_SENSITIVE:
        if (style == STYLE_QUOTED)
            return add_instance_of(out, value);
        buf_add_text(out,
                     style == STYLE_RUBY ? "#<Sensitive [value redacted]>" : "Sensitive [value redacted]");
        break;
    case VALUE_TYPE:
        datatype_append(out, value.type);
        break;
    case VALUE_REFERENCE:
        add_reference(out, value);
        break;
    case VALUE_TIMESTAMP:
    case VALUE_TIMESPAN:
        return add_time(out, value);
    case VALUE_SEMVER:
    case VALUE_SEMVER_RANGE:
    case VALUE_URI:
        add_notation(out, value, style);
        break;
    case VALUE_DEFERRED:
    case VALUE_LOOKUP_CONTEXT:
    case VALUE_ERROR:
        buf_printf(out, "%s(", value_kind_name(value));
        TRY(add_collection(out, value_hash(value.hash), style == STYLE_MANIFEST ? style : STYLE_QUOTED));
        buf_add_char(out, ')');
        break;
    }
    return 0;
}

int format_append(Buf *out, Value value)
{
    return add_value(out, value, STYLE_INTERPOLATED);
}

int format_text(Run *run, Value value, Str *ret_text)
{
    Buf out = {.run = run};
    TRY(format_append(&out, value));
    *ret_text = buf_str(&out);
    return 0;
}

int format_literal(Buf *out, Value value)
{
    return add_value(out, value, STYLE_QUOTED);
}

int format_ruby_inspect(Buf *out, Value value)
{
    return add_value(out, value, STYLE_RUBY);
}

int format_ruby_text(Buf *out, Value value)
{
    if (value_is_undef_symbol(value))
        return add_value(out, value, STYLE_QUOTED);
    if (value.kind != VALUE_REGEXP)
        return add_value(out, value,
                         value.kind == VALUE_ARRAY || value.kind == VALUE_HASH ? STYLE_RUBY
                                                                               : STYLE_INTERPOLATED);
    add_regexp(out, "(?-mix:", value.string, ")");
    return 0;
}

const char *format_for_message(Run *run, Value value)
{
    Buf out = {.run = run};
    const Error *pending = run->error;
    add_value(&out, value, STYLE_MANIFEST);
    run->error = pending;
    /* Part of a secret would no longer be found. */
    Str text = secrets_mask(run, buf_str(&out));
    size_t limit = utf8_offset(text, MESSAGE_VALUE_MAX);
    return limit < text.len ? str_concat(run, str_slice(text, 0, limit), STR("...")).ptr : text.ptr;
}
