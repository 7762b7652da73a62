/* Functions that search text. */
#include "base/utf8.h"
#include "lang/convert.h"
#include "lang/datatype/model.h"
#include "lang/functions/core.h"
#include "lang/regex.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Of a String, a Regexp or a Regexp type. */
static int compile_argument(Run *run, Value pattern, unsigned flags, const Regex **ret_regex)
{
    if (pattern.kind == VALUE_TYPE) {
        const DataType *type = type_resolve(pattern.type);
        pattern = type->literals.count ? type->literals.items[0] : value_text("");
    }
    return regex_compile(run, pattern.string, flags, ret_regex);
}

static int call_split(Run *run, const Call *call, Value *ret_value)
{
    const Regex *regex;
    TRY(compile_argument(run, call_argument(call, 1), 0, &regex));
    Value text = call_argument(call, 0), parts = {.kind = VALUE_ARRAY};
    TRY(regex_split(run, regex, value_unwrap(text).string, &parts.array));
    return give(ret_value, text.kind == VALUE_SENSITIVE ? value_sensitive(run, parts) : parts);
}

static int call_regsubst(Run *run, const Call *call, Value *ret_value)
{
    Value target = call_argument(call, 0);
    Str letters = call_text(call, 3);
    unsigned flags = (str_contains(letters, STR("I")) ? REGEX_IGNORE_CASE : 0) |
                     (str_contains(letters, STR("E")) ? REGEX_EXTENDED : 0) |
                     (str_contains(letters, STR("M")) ? REGEX_DOT_ALL : 0);
    const Regex *regex;
    TRY(compile_argument(run, call_argument(call, 1), flags, &regex));

    const Array *subjects = value_flatten(run, target);
    Array *results = NEW(run, Array);
    FOR_EACH (subject, subjects) {
        Str text;
        TRY(regex_replace(run, regex, subject->string, call_argument(call, 2),
                          str_contains(letters, STR("G")), &text));
        *ret_value = value_string(text);
        vec_push(run, results, *ret_value);
    }
    return target.kind == VALUE_ARRAY ? give(ret_value, value_array(results)) : 0;
}

/* The groups of the first of the patterns that matches: 1, 0 or -1. */
static int match_first(Run *run, Str text, Value pattern, Value *ret_value)
{
    const DataType *type = pattern.kind == VALUE_TYPE ? type_resolve(pattern.type) : NULL;
    RegexMatch match;
    int found = 0;
    TRY(run_check_stack(run, NO_POS));
    if (pattern.kind == VALUE_STRING || pattern.kind == VALUE_REGEXP) {
        found = regex_matches(run, pattern.string, text, &match);
        if (found > 0)
            *ret_value = value_array(match.groups);
    } else if (pattern.kind == VALUE_ARRAY) {
        for (size_t i = 0; !found && i < pattern.array->count; i++)
            found = match_first(run, text, pattern.array->items[i], ret_value);
    } else if (type && type->kind == TYPE_VARIANT) {
        for (size_t i = 0; !found && i < type->parts.count; i++)
            found = match_first(run, text, datatype_to_value(run, type->parts.items[i]), ret_value);
    } else if (type && (type->kind == TYPE_PATTERN || (type->kind == TYPE_REGEXP && type->literals.count))) {
        found = match_first(run, text, value_array(&type->literals), ret_value);
    } else {
        return error_set(run, NO_POS,
                         "'match' expects a String, a Regexp, a Pattern type or an array of them, got %s",
                         value_kind_name(pattern));
    }
    return found;
}

static int call_match(Run *run, const Call *call, Value *ret_value)
{
    Value target = call_argument(call, 0);
    if (target.kind == VALUE_STRING)
        return match_first(run, target.string, call_argument(call, 1), ret_value) < 0 ? -1 : 0;
    Array *results = NEW(run, Array);
    FOR_EACH (text, target.array) {
        Value groups = UNDEF;
        TRY(match_first(run, text->string, call_argument(call, 1), &groups));
        vec_push(run, results, groups);
    }
    return give(ret_value, value_array(results));
}

/* Matches at the start of *rest, and takes the match off: 1, 0 or -1. */
static int take_match(Run *run, Str *rest, Str pattern, size_t width, RegexMatch *ret_match)
{
    Str field = width ? str_slice(*rest, 0, utf8_offset(*rest, width)) : *rest;
    int found = regex_matches(run, str_format(run, "\\A(?:%.*s)", STR_ARG(pattern)), field, ret_match);
    if (found > 0)
        *rest = str_skip(*rest, ret_match->end);
    return found;
}

static void skip_space(Str *rest)
{
    while (rest->len && isspace((unsigned char)rest->ptr[0]))
        *rest = str_skip(*rest, 1);
}

/* One conversion of scanf. `letter` may be a class in brackets. 1, 0 or -1. */
static int scan_field(Run *run, Str *data, Str letter, size_t width, Value *ret_value)
{
    static const struct {
        const char *letters, *pattern;
        int radix; /* -1 for a float. */
    } numbers[] = {
        {"du", "[-+]?\\d+", 10},
        {"i", "[-+]?(?:0[xX]\\h+|0[0-7]*|[1-9]\\d*)", 0},
        {"xX", "[-+]?(?:0[xX])?\\h+", 16},
        {"o", "[-+]?[0-7]+", 8},
        {"aefgAEFG",
         "[-+]?(?:0[xX](?:\\.\\h+|\\h+(?:\\.\\h*)?)[pP][-+]?\\d+|(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?)",
         -1},
    };
    char kind = letter.ptr[0];
    size_t row = 0;
    while (row < COUNT_OF(numbers) && !strchr(numbers[row].letters, kind))
        row++;
    Str pattern = kind == '['   ? str_concat(run, letter, STR("+"))
                  : kind == 's' ? STR("\\S+")
                  : width       ? STR("(?m:.+)")
                                : STR("(?m:.)");
    if (kind != 'c' && kind != '[')
        skip_space(data);

    RegexMatch match;
    int found = take_match(run, data, row < COUNT_OF(numbers) ? str_from(numbers[row].pattern) : pattern,
                           width, &match);
    if (found <= 0)
        return found;
    Value text = match.groups->items[0];
    int64_t integer = 0;
    if (row < COUNT_OF(numbers) && numbers[row].radix >= 0 &&
        !convert_ruby_integer(text.string, numbers[row].radix, &integer))
        return error_set(run, NO_POS, "%.*s does not fit in an Integer of 64 bits", STR_ARG(text.string));
    *ret_value = row == COUNT_OF(numbers)  ? text
                 : numbers[row].radix >= 0 ? value_integer(integer)
                                           : value_float(strtod(str_c(run, text.string), NULL));
    return 1;
}

/* Follows the format for one space, literal or conversion: 1, 0 where the data no longer fits, or -1. */
static int scan_step(Run *run, Str *data, Str *format, Array *results)
{
    RegexMatch match;
    int is_conversion = take_match(
        run, format, STR("%(\\*?)(\\d{0,6})([duixXoaefgAEFGsc]|\\[\\[:[a-z]+:\\]\\]|\\[[^\\]]+\\])"), 0,
        &match);
    TRY(is_conversion);
    if (is_conversion) {
        const Value *groups = match.groups->items;
        int64_t width = 0;
        Value field;
        int found = scan_field(run, data, groups[3].string,
                               str_to_int(groups[2].string, 10, &width) ? (size_t)width : 0, &field);
        if (found > 0 && groups[1].string.len == 0)
            vec_push(run, results, field);
        return found;
    }
    Str literal = str_slice(*format, 0, 1);
    bool is_percent = str_starts_with(*format, STR("%%"));
    *format = str_skip(*format, is_percent ? 2 : 1);
    if (is_percent || isspace((unsigned char)literal.ptr[0]))
        skip_space(data);
    if (isspace((unsigned char)literal.ptr[0]))
        return 1;
    bool found = str_starts_with(*data, literal);
    *data = str_skip(*data, 1);
    return found;
}

static int call_scanf(Run *run, const Call *call, Value *ret_value)
{
    Str data = call_argument(call, 0).string, format = call_argument(call, 1).string;
    Array *results = NEW(run, Array);
    for (int fits = 1; fits && format.len;)
        TRY(fits = scan_step(run, &data, &format, results));
    return block_finish(run, call, value_array(results), ret_value);
}

#define TARGET "Variant[String, Array[String]] $target, "
#define REPLACEMENT "Variant[String, Hash[String, String]] $replacement, "

const Function pattern_functions[] = {
    {"split", "Variant[String, Sensitive[String]] $text, Variant[String, Regexp, Type[Regexp]] $pattern",
     call_split},
    {"regsubst",
     TARGET "String $pattern, " REPLACEMENT
            "Optional[Pattern[/^[GEIM]*$/]] $flags = '', Enum['N', 'E', 'S', 'U'] $encoding = 'U'",
     call_regsubst},
    {"regsubst", TARGET "Variant[Regexp, Type[Regexp]] $pattern, " REPLACEMENT "Enum['', 'G'] $flags = ''",
     call_regsubst},
    {"match", TARGET "$pattern", call_match},
    {"scanf", "String $text, String $format", call_scanf, BLOCK_OPTIONAL},
    {0},
};
