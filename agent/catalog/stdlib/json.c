/* to_json, to_json_pretty and parsejson. Jansson cannot print a float in the fewest digits, as Ruby does, so
 * it writes only the strings. */
#include "base/utf8.h"
#include "catalog/stdlib/tables.h"
#include "lang/format.h"
#include "lang/value_json.h"

#include <ctype.h>
#include <math.h>

#define INDENT_SIZE 2

typedef struct JsonText {
    Buf out;
    bool is_pretty;
    size_t depth;
} JsonText;

static int add_value(JsonText *json, Value value);

/* Jansson writes `\u001B` where Ruby writes `\u001b`. */
static void add_with_small_escapes(Buf *out, Str quoted)
{
    for (size_t start; (start = str_find(quoted, STR("\\"))) != STR_NOT_FOUND;) {
        size_t end = start + (quoted.ptr[start + 1] == 'u' ? strlen("\\u0000") : strlen("\\n"));
        buf_add(out, str_slice(quoted, 0, start));
        for (size_t i = start; i < end; i++)
            buf_add_char(out, (char)tolower((unsigned char)quoted.ptr[i]));
        quoted = str_skip(quoted, end);
    }
    buf_add(out, quoted);
}

static int add_as_string(JsonText *json, Value value)
{
    Run *run = json->out.run;
    Str text;
    TRY(format_text(run, value_unwrap(value), &text));
    if (!utf8_is_valid(text))
        return error_set(run, NO_POS, "a string that is not UTF-8 cannot be written as JSON");
    json_auto_t *string = json_from_str(run, text);
    add_with_small_escapes(&json->out, json_to_str(run, string, 0));
    return 0;
}

static void break_line(JsonText *json)
{
    if (!json->is_pretty)
        return;
    buf_add_char(&json->out, '\n');
    buf_add_repeated(&json->out, ' ', json->depth * INDENT_SIZE);
}

static int add_collection(JsonText *json, Value collection)
{
    bool is_array = collection.kind == VALUE_ARRAY;
    size_t count = is_array ? collection.array->count : collection.hash->count;
    buf_add_char(&json->out, is_array ? '[' : '{');
    json->depth++;
    for (size_t i = 0; i < count; i++) {
        buf_add_text(&json->out, i ? "," : "");
        break_line(json);
        if (!is_array) {
            TRY(add_as_string(json, collection.hash->items[i].key));
            buf_add_text(&json->out, json->is_pretty ? ": " : ":");
        }
        TRY(add_value(json, is_array ? collection.array->items[i] : collection.hash->items[i].value));
    }
    json->depth--;
    if (count)
        break_line(json);
    buf_add_char(&json->out, is_array ? ']' : '}');
    return 0;
}

static int add_value(JsonText *json, Value value)
{
    TRY(run_check_stack(json->out.run, NO_POS));
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY || value.kind == VALUE_HASH)
        return add_collection(json, value);
    if (value.kind == VALUE_DEFERRED || (value.kind == VALUE_FLOAT && !isfinite(value.real)))
        return error_set(json->out.run, NO_POS, "%s cannot be written as JSON",
                         format_for_message(json->out.run, value));
    if (value.kind == VALUE_BOOLEAN || value_is_number(value))
        return format_append(&json->out, value);
    if (value.kind != VALUE_UNDEF)
        return add_as_string(json, value);
    buf_add_text(&json->out, "null");
    return 0;
}

static int give_json(Run *run, Value data, bool is_pretty, Value *ret_value)
{
    JsonText json = {.out = {.run = run}, .is_pretty = is_pretty};
    TRY(add_value(&json, data));
    buf_add_text(&json.out, is_pretty ? "\n" : "");
    return stdlib_give_document(run, data, buf_str(&json.out), ret_value);
}

static int call_to_json(Run *run, const Call *call, Value *ret_value)
{
    return give_json(run, call_argument(call, 0), false, ret_value);
}

static int call_to_json_pretty(Run *run, const Call *call, Value *ret_value)
{
    Value data = call_argument(call, 0);
    if (value_is_true(call_argument(call, 1)))
        TRY(stdlib_without(run, data, UNDEF, &data));
    return give_json(run, data, true, ret_value);
}

/* 0 if no whole comment starts there. */
static size_t comment_size(Str rest)
{
    bool is_line = str_starts_with(rest, STR("//"));
    if (!is_line && !str_starts_with(rest, STR("/*")))
        return 0;
    size_t size = str_find(str_skip(rest, strlen("/*")), is_line ? STR("\n") : STR("*/"));
    if (size == STR_NOT_FOUND)
        return is_line ? rest.len : 0;
    return size + (is_line ? strlen("//") : strlen("/**/"));
}

/* Ruby's parser takes comments, and Jansson does not. The lines keep their numbers. */
static Str blank_comments(Run *run, Str text)
{
    Buf out = {.run = run};
    bool in_string = false, is_escaped = false;
    for (size_t i = 0, comment_end = 0; i < text.len; i++) {
        char byte = text.ptr[i];
        if (byte == '/' && !in_string && i >= comment_end) {
            comment_end = i + comment_size(str_skip(text, i));
            if (comment_end == i)
                return str_concat(run, buf_str(&out), str_skip(text, i));
        }
        if (i < comment_end && byte != '\n')
            byte = ' ';
        in_string ^= byte == '"' && !is_escaped;
        is_escaped = byte == '\\' && !is_escaped;
        buf_add_char(&out, byte);
    }
    return buf_str(&out);
}

static int call_parsejson(Run *run, const Call *call, Value *ret_value)
{
    Str text = blank_comments(run, utf8_skip_bom(call_text(call, 0)));
    Value parsed = UNDEF;
    json_error_t fault;
    json_auto_t *json = json_loadb(str_c(run, text), text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (json)
        return stdlib_give_parsed(run, call, value_from_json(run, json, &parsed), &parsed, ret_value);
    /* What it found there may be part of a secret. */
    Str problem;
    str_cut(str_from(fault.text), STR(" near "), &problem, &(Str){0});
    /* Such a text is valid, so the default must not stand in for it. */
    if (json_error_code(&fault) == json_error_numeric_overflow ||
        json_error_code(&fault) == json_error_null_byte_in_key)
        return error_set(run, NO_POS, "parsejson: line %d of the text cannot be held: %.*s", fault.line,
                         STR_ARG(problem));
    error_set(run, NO_POS, "parsejson: line %d of the text is not JSON: %.*s", fault.line, STR_ARG(problem));
    return stdlib_give_parsed(run, call, -1, &parsed, ret_value);
}

const Function stdlib_json_functions[] = {
    {"to_json", "$data", call_to_json},
    {"to_json_pretty", "Variant[Hash, Array] $data, Optional[Boolean] $skip_undef = false",
     call_to_json_pretty},
    {"parsejson", "String $text, $default = undef", call_parsejson},
    {0},
};
