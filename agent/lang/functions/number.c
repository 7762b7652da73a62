/* Functions of numbers. Like Puppet's, some take a number's text too. */
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/regex.h"

#include <math.h>

int number_absolute(Run *run, Value number, Value *ret_value)
{
    if (number.kind == VALUE_FLOAT)
        return give(ret_value, value_float(fabs(number.real)));
    ret_value->kind = VALUE_INTEGER;
    return convert_float_to_integer(run, fabsl((long double)number.integer), &ret_value->integer);
}

static int refuse_text(Run *run, Value text)
{
    return error_set(run, NO_POS, "the string %s is not a number", format_for_message(run, text));
}

static int call_abs(Run *run, const Call *call, Value *ret_value)
{
    Value given = call_argument(call, 0), number = given;
    if (given.kind == VALUE_STRING) {
        int is_decimal = regex_matches(run, STR("\\A-?\\d+(?:\\.\\d+)?$"), given.string, NULL);
        TRY(is_decimal);
        number.kind = str_contains(given.string, STR(".")) ? VALUE_FLOAT : VALUE_INTEGER;
        if (!is_decimal ||
            (number.kind == VALUE_FLOAT ? !convert_ruby_float(run, given.string, &number.real)
                                        : !convert_ruby_integer(given.string, 10, &number.integer)))
            return refuse_text(run, given);
    }
    return number_absolute(run, number, ret_value);
}

static int make_whole(Run *run, const Call *call, double (*method)(double), Value *ret_value)
{
    Value given = call_argument(call, 0);
    double number = given.real;
    if (given.kind == VALUE_INTEGER)
        return give(ret_value, given);
    if (given.kind == VALUE_STRING && !convert_ruby_float(run, given.string, &number))
        return refuse_text(run, given);
    ret_value->kind = VALUE_INTEGER;
    return convert_float_to_integer(run, method(number), &ret_value->integer);
}

static int call_floor(Run *run, const Call *call, Value *ret_value)
{
    return make_whole(run, call, floor, ret_value);
}

static int call_ceiling(Run *run, const Call *call, Value *ret_value)
{
    return make_whole(run, call, ceil, ret_value);
}

static int call_round(Run *run, const Call *call, Value *ret_value)
{
    return make_whole(run, call, round, ret_value);
}

const Function number_functions[] = {
    {"abs", "Variant[Numeric, String] $number", call_abs},
    {"floor", "Variant[Numeric, String] $number", call_floor},
    {"ceiling", "Variant[Numeric, String] $number", call_ceiling},
    {"round", "Numeric $number", call_round},
    {0},
};
