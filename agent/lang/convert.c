/* `new`. Each type's constructors are rows of a function table, named after the type. */
#include "lang/convert.h"

#include "base/base64.h"
#include "base/utf8.h"
#include "lang/datatype/model.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/iterable.h"
#include "lang/object.h"
#include "lang/regex.h"
#include "lang/semver.h"
#include "lang/text/time.h"
#include "lang/uri.h"

#include <ctype.h>
#include <math.h>

#define DECIMAL_PATTERN "\\A[+-]?\\s*(?:\\d+|0[xX]\\h+|0[bB][01]+)\\z"
#define FLOAT_PATTERN                                                                                        \
    "\\A[+-]?\\s*(?:(?:0|[1-9]\\d*)(?:\\.\\d+)?(?:[eE]-?\\d+)?|0[xX]\\h+|0[0-7]+|0[bB][01]+)\\z"
#define SEMVER_PATTERN                                                                                       \
    "\\A(0|[1-9]\\d*)\\.\\g<1>\\.\\g<1>(?:-([0-9A-Za-z-]+(?:\\.[0-9A-Za-z-]+)*))?(?:\\+\\g<2>)?\\Z"
#define CONVERTIBLE "Variant[Numeric, Boolean, String, Timespan, Timestamp]"
#define RADIX "Variant[Default, Integer[2, 2], Integer[8, 8], Integer[10, 10], Integer[16, 16]]"
#define NUMBER_HASH "Struct[{from => " CONVERTIBLE ", Optional[abs] => Boolean}] $arguments"

static int refuse_text(Run *run, Value text, const char *type)
{
    return error_set(run, NO_POS, "the string %s cannot be converted to %s", format_for_message(run, text),
                     type);
}

/* The text without the white space that may follow its sign; or empty, if it does not have the pattern. */
static int number_text(Run *run, Str text, Str pattern, Str *ret_text)
{
    int found = regex_matches(run, pattern, text, NULL);
    TRY(found);
    size_t sign = found && (text.ptr[0] == '+' || text.ptr[0] == '-');
    *ret_text = found ? str_concat(run, str_slice(text, 0, sign), str_trim(str_skip(text, sign))) : STR("");
    return 0;
}

static int finish_number(Run *run, Value number, Value absolute, Value *ret_value)
{
    *ret_value = number;
    return value_is_true(absolute) ? number_absolute(run, number, ret_value) : 0;
}

static int new_integer(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_named(call, 0, "from"), radix = call_named(call, 1, "radix");
    int64_t number = from.kind == VALUE_BOOLEAN ? from.boolean
                     : value_is_time(from)      ? time_whole_seconds(from)
                                                : from.integer;
    if (from.kind == VALUE_FLOAT)
        TRY(convert_float_to_integer(run, from.real, &number));
    if (from.kind == VALUE_STRING) {
        Str text;
        TRY(number_text(run, from.string, STR(DECIMAL_PATTERN), &text));
        if (!convert_ruby_integer(text, radix.kind == VALUE_INTEGER ? (int)radix.integer : 0, &number))
            return refuse_text(run, from, "Integer");
    }
    return finish_number(run, value_integer(number), call_named(call, 2, "abs"), ret_value);
}

static int new_float(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_named(call, 0, "from");
    double number = from.kind == VALUE_BOOLEAN   ? from.boolean
                    : from.kind == VALUE_INTEGER ? (double)from.integer
                    : value_is_time(from)        ? time_seconds(from)
                                                 : from.real;
    if (from.kind == VALUE_STRING) {
        Str text;
        int64_t bits;
        TRY(number_text(run, from.string, STR(FLOAT_PATTERN), &text));
        if (str_equal_fold(str_slice(text, 0, 2), STR("0b")) && convert_ruby_integer(text, 2, &bits))
            number = (double)bits;
        else if (!convert_ruby_float(run, text, &number))
            return refuse_text(run, from, "Float");
    }
    return finish_number(run, value_float(number), call_named(call, 1, "abs"), ret_value);
}

static int new_numeric(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_named(call, 0, "from");
    Value number = from.kind == VALUE_BOOLEAN ? value_integer(from.boolean)
                   : value_is_time(from)      ? value_float(time_seconds(from))
                                              : from;
    if (from.kind == VALUE_STRING) {
        Str text;
        TRY(number_text(run, from.string, STR(FLOAT_PATTERN), &text));
        number.kind = VALUE_INTEGER;
        if (str_equal_fold(str_slice(text, 0, 2), STR("0b")) ? !convert_ruby_integer(text, 2, &number.integer)
                                                             : !convert_text_to_number(text, &number))
            return refuse_text(run, from, "Numeric");
    }
    return finish_number(run, number, call_named(call, 1, "abs"), ret_value);
}

static int new_boolean(Run *run, const Call *call, Value *ret_value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "n", "y"};
    Value from = call_argument(call, 0);
    if (from.kind != VALUE_STRING)
        return give(ret_value, value_boolean(from.kind == VALUE_FLOAT     ? from.real != 0
                                             : from.kind == VALUE_INTEGER ? from.integer != 0
                                                                          : from.boolean));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (str_equal_fold(from.string, str_from(words[i])))
            return give(ret_value, value_boolean(i % 2));
    return refuse_text(run, from, "Boolean");
}

static int new_string(Run *run, const Call *call, Value *ret_value)
{
    Value formats = call->arguments.count > 1 ? call_argument(call, 1) : (Value){.kind = VALUE_DEFAULT};
    ret_value->kind = VALUE_STRING;
    return format_string(run, call_argument(call, 0), formats, &ret_value->string);
}

static int new_regexp(Run *run, const Call *call, Value *ret_value)
{
    const Regex *regex;
    Str source = call_argument(call, 0).string;
    if (value_is_true(call_argument(call, 1)))
        source = regex_escape(run, source);
    TRY(regex_compile(run, source, 0, &regex));
    return give(ret_value, (Value){.kind = VALUE_REGEXP, .string = source});
}

static int new_type(Run *run, const Call *call, Value *ret_value)
{
    const DataType *type;
    TRY(datatype_parse(run, call_argument(call, 0).string, call->resolver, &type));
    return give(ret_value, datatype_to_value(run, type));
}

static int new_sensitive(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_argument(call, 0);
    return give(ret_value, from.kind == VALUE_SENSITIVE ? from : value_sensitive(run, from));
}

static int new_array(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_argument(call, 0);
    Array *array = NEW(run, Array);
    if (from.kind != VALUE_ARRAY && value_is_true(call_argument(call, 1)))
        vec_push(run, array, from);
    else if (from.kind == VALUE_BINARY)
        for (size_t i = 0; i < from.string.len; i++)
            vec_push(run, array, value_integer((unsigned char)from.string.ptr[i]));
    else
        return give(ret_value, value_array(iterable_to_array(run, from)));
    return give(ret_value, value_array(array));
}

static int new_hash_from_pairs(Run *run, const Call *call, Value *ret_value)
{
    Hash *hash = NEW(run, Hash);
    FOR_EACH (pair, call_argument(call, 0).array)
        hash_set(run, hash, pair->array->items[0], pair->array->items[1]);
    return give(ret_value, value_hash(hash));
}

static int new_hash_from_items(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_argument(call, 0);
    if (from.kind == VALUE_HASH)
        return give(ret_value, from);
    const Array *items = iterable_to_array(run, from);
    if (items->count % 2)
        return error_set(run, NO_POS, "a Hash needs an even number of items, got %zu", items->count);
    Hash *hash = NEW(run, Hash);
    for (size_t i = 0; i < items->count; i += 2)
        hash_set(run, hash, items->items[i], items->items[i + 1]);
    return give(ret_value, value_hash(hash));
}

/* As MIME has it: what is not of the alphabet is skipped, and padding ends the text. */
static Str read_lax_base64(Run *run, Str text)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buf bytes = {.run = run};
    unsigned bits = 0, count = 0;

    for (size_t i = 0; i < text.len && !(text.ptr[i] == '=' && (count == 2 || count == 4)); i++) {
        const char *found = memchr(alphabet, text.ptr[i], sizeof alphabet - 1);
        if (!found)
            continue;
        bits = (bits & 0xFF) << 6 | (unsigned)(found - alphabet);
        if ((count += 6) >= 8)
            buf_add_char(&bytes, (char)(bits >> (count -= 8)));
    }
    return buf_str(&bytes);
}

static int new_binary_from_text(Run *run, const Call *call, Value *ret_value)
{
    Value from = call_named(call, 0, "value"), format = call_named(call, 1, "format");
    int letter = format.kind == VALUE_STRING ? format.string.ptr[1] : 'B';
    Str text = from.string, bytes = text;
    if (letter == 'b')
        return give(ret_value, (Value){.kind = VALUE_BINARY, .string = read_lax_base64(run, text)});
    if (letter == 'u')
        text = str_replace(run, str_replace(run, text, STR("-"), STR("+")), STR("_"), STR("/"));
    bool valid =
        letter == 'r' || (letter == 's' ? utf8_is_valid(text) : convert_from_base64(run, text, &bytes));
    if (!valid || (letter == 'B' && !str_equal(base64_text(run, bytes, BASE64_STRICT), text)))
        return error_set(run, NO_POS, "the string is not valid %s", letter == 's' ? "UTF-8" : "base64");
    return give(ret_value, (Value){.kind = VALUE_BINARY, .string = bytes});
}

static int new_binary_from_bytes(Run *run, const Call *call, Value *ret_value)
{
    Buf bytes = {.run = run};
    const Array *numbers = call_named(call, 0, "value").array;
    FOR_EACH (number, numbers)
        buf_add_char(&bytes, (char)number->integer);
    return give(ret_value, (Value){.kind = VALUE_BINARY, .string = buf_str(&bytes)});
}

#define BINARY_FORMAT "Enum['%b', '%u', '%B', '%s', '%r']"

static const Function constructors[] = {
    {"Integer", CONVERTIBLE " $from, " RADIX " $radix = default, Boolean $abs = false", new_integer},
    {"Integer",
     "Struct[{from => " CONVERTIBLE ", Optional[radix] => " RADIX ", Optional[abs] => Boolean}] $arguments",
     new_integer},
    {"Float", CONVERTIBLE " $from, Boolean $abs = false", new_float},
    {"Float", NUMBER_HASH, new_float},
    {"Numeric", CONVERTIBLE " $from, Boolean $abs = false", new_numeric},
    {"Numeric", NUMBER_HASH, new_numeric},
    {"Boolean", "Variant[Numeric, Boolean, String] $from", new_boolean},
    {"String", "$from, Variant[Default, String[1], Hash] $formats = default", new_string},
    {"Regexp", "String $pattern, Boolean $escape = false", new_regexp},
    {"Type", "String[1] $text", new_type},
    {"Sensitive", "$value", new_sensitive},
    {"Array", "Variant[Iterable, Binary] $from, Boolean $wrap = false", new_array},
    {"Array", "$from, Boolean[true] $wrap", new_array},
    {"Hash", "Array[Tuple[Any, Any], 1] $from", new_hash_from_pairs},
    {"Hash", "Iterable $from", new_hash_from_items},
    {"Hash", "Array[Tuple[Array, Any], 1] $from, Enum[tree, hash_tree] $build", tree_build},
    {"Binary", "String $text, " BINARY_FORMAT " $format = '%B'", new_binary_from_text},
    {"Binary", "Struct[{value => String, format => Optional[" BINARY_FORMAT "]}] $arguments",
     new_binary_from_text},
    {"Binary", "Variant[Array[Integer[0, 255]], Struct[{value => Array[Integer[0, 255]]}]] $bytes",
     new_binary_from_bytes},
    {0},
};

const Function *convert_constructor(const DataType *type)
{
    static const Function *const tables[] = {
        constructors,        time_constructors,         object_constructors,
        semver_constructors, semver_range_constructors, uri_constructors};
    const Function *constructor = NULL;

    type = type_resolve(type);
    Str name = type->kind == TYPE_TUPLE    ? STR("Array")
               : type->kind == TYPE_STRUCT ? STR("Hash")
                                           : type_name(type);
    for (size_t i = 0; !constructor && i < COUNT_OF(tables); i++)
        constructor = function_find_in(tables[i], name);
    return constructor;
}

int convert_accepted_texts(Run *run, const DataType *type, const DataType **ret_texts)
{
    static const char *const texts[TYPE_KIND_COUNT] = {
        [TYPE_INTEGER] = "Pattern[/" DECIMAL_PATTERN "/]",
        [TYPE_FLOAT] = "Pattern[/" FLOAT_PATTERN "/]",
        [TYPE_NUMERIC] = "Pattern[/" FLOAT_PATTERN "/]",
        [TYPE_BOOLEAN] = "Enum['false', 'true', 'no', 'yes', 'n', 'y', true]",
        [TYPE_SEMVER] = "Pattern[/" SEMVER_PATTERN "/]",
    };
    return datatype_parse(run, str_from(texts[type_resolve(type)->kind] ?: "String"), NULL, ret_texts);
}

static int construct(Run *run, const DataType *type, const Call *call, Value *ret_value)
{
    for (unsigned depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
        type = type_resolve(type);
        if ((type->kind != TYPE_OPTIONAL && type->kind != TYPE_NOT_UNDEF) || type->parts.count == 0)
            break;
        type = type->parts.items[0];
    }
    const Function *constructor = convert_constructor(type);
    if (constructor)
        return function_call(run, constructor, call, ret_value);
    if (type->kind == TYPE_OPAQUE)
        return error_unsupported(run, NO_POS, "%.*s values are not supported", STR_ARG(type->name));
    return error_set(run, NO_POS, "a value of type %s cannot be made with 'new'",
                     datatype_text(run, type).ptr);
}

int convert_call(Run *run, const DataType *type, const Call *call, Value *ret_value)
{
    Value value = call_argument(call, 0);
    const DataType *init = type_resolve(type);
    if (init->kind == TYPE_INIT && init->parts.count && call->arguments.count == 1) {
        Call spread = *call;
        TRY(type_init_arguments(run, init, value, &spread.arguments));
        return convert_call(run, type_part(init, 0), &spread, ret_value);
    }
    int fits =
        call->arguments.count == 1 && init->kind != TYPE_INIT ? datatype_is_instance(run, type, value) : 0;
    TRY(fits);
    if (!fits) {
        TRY(construct(run, type, call, &value));
        TRY(datatype_assert(run, type, value, "the conversion"));
    }
    return give(ret_value, value);
}

int convert_new(Run *run, const DataType *type, const Array *arguments, Value *ret_value)
{
    return convert_call(run, type, &(Call){.arguments = *arguments}, ret_value);
}
