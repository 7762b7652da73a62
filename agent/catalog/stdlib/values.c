/* Defaults, booleans and sizes. */
#include "catalog/eval/call.h"
#include "catalog/functions/functions.h"
#include "catalog/stdlib/tables.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/regex.h"

#include <math.h>

#define SIZE_LETTERS "kMGTPE"
#define BITS_PER_LETTER 10

static const Value *first_set(const Call *call)
{
    FOR_EACH (argument, &call->arguments)
        if (argument->kind != VALUE_UNDEF && !value_identical(*argument, value_text("")))
            return argument;
    return NULL;
}

static int call_pick(Run *run, const Call *call, Value *ret_value)
{
    const Value *value = first_set(call);
    return value ? give(ret_value, *value)
                 : error_set(run, NO_POS, "each argument of pick is undef or empty");
}

static int call_pick_default(UNUSED Run *run, const Call *call, Value *ret_value)
{
    const Value *value = first_set(call);
    return give(ret_value, value ? *value : stdlib_argument(call, call->arguments.count - 1));
}

static bool is_one_of(Run *run, Str text, const char *words)
{
    StrList list = str_split(run, str_from(words), STR("|"));
    return str_list_has(&list, str_lower(run, text));
}

static int call_str2bool(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0);
    Str text = call_text(call, 0);
    if (given.kind == VALUE_BOOLEAN)
        return give(ret_value, given);
    bool is_true = is_one_of(run, text, "1|t|y|true|yes");
    if (!is_true && !is_one_of(run, text, "|0|f|n|false|no|undef|undefined"))
        return error_set(run, NO_POS, "%s is neither true nor false", format_for_message(run, given));
    return give(ret_value, value_boolean(is_true));
}

static int call_bool2num(Run *run, const Call *call, Value *ret_value)
{
    TRY(call_str2bool(run, call, ret_value));
    return give(ret_value, value_integer(ret_value->boolean));
}

static int call_bool2str(UNUSED Run *run, const Call *call, Value *ret_value)
{
    bool is_true = call_argument(call, 0).boolean;
    if (call->arguments.count == 1)
        return give(ret_value, value_text(is_true ? "true" : "false"));
    return give(ret_value, call_argument(call, is_true ? 1 : 2));
}

static int call_clamp(UNUSED Run *run, const Call *call, Value *ret_value)
{
    int64_t a = call_argument(call, 0).integer, b = call_argument(call, 1).integer;
    int64_t low = MIN_OF(a, b), high = MAX_OF(a, b), c = call_argument(call, 2).integer;
    return give(ret_value, value_integer(c < low ? low : MIN_OF(c, high)));
}

/* "4 kB", "1.5G", "2 MiB". */
static int call_to_bytes(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0);
    if (given.kind != VALUE_STRING)
        return give(ret_value, given);
    RegexMatch match;
    double number;
    int64_t bytes;
    int matches = regex_matches(run, STR("\\A([-+0-9.e]+)\\s*([" SIZE_LETTERS "]?)(?:i?[bB]|i)?\\z"),
                                given.string, &match);
    TRY(matches);
    if (!matches || !convert_ruby_float(run, match.groups->items[1].string, &number))
        return error_set(run, NO_POS, "%s is not a size, such as '512', '4 kB' or '1.5G'",
                         format_for_message(run, given));
    Str letter = match.groups->items[2].string;
    int power = letter.len ? (int)str_find(STR(SIZE_LETTERS), letter) + 1 : 0;
    TRY(convert_float_to_integer(run, ldexp(number, power * BITS_PER_LETTER), &bytes));
    return give(ret_value, value_integer(bytes));
}

static int call_fact(Run *run, const Call *call, Value *ret_value)
{
    Value arguments[] = {UNDEF, call_argument(call, 0)};
    TRY(functions_facts_along(run, call->context, arguments[1].string, &arguments[0]));
    return call_native(run, call, STR("get"), &(Array){arguments, COUNT_OF(arguments)}, ret_value);
}

const Function stdlib_value_functions[] = {
    {"pick", NULL, call_pick},
    {"pick_default", "$first, *$more", call_pick_default},
    {"str2bool", "Optional[Variant[String, Boolean]] $value", call_str2bool},
    {"bool2num", "Optional[Variant[String, Boolean]] $value", call_bool2num},
    {"bool2str", "Boolean $value", call_bool2str},
    {"bool2str", "Boolean $value, String $if_true, String $if_false", call_bool2str},
    {"clamp", "Integer $value, Integer $least, Integer $most", call_clamp},
    {"to_bytes", "Variant[Numeric, String] $size", call_to_bytes},
    {"fact", "String $name", call_fact},
    {0},
};
