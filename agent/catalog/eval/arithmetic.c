#include "catalog/eval/arithmetic.h"

#include "catalog/eval/memo.h"
#include "lang/compare.h"
#include "lang/convert.h"
#include "lang/extend.h"
#include "lang/format.h"
#include "lang/uri.h"

#include <math.h>

#define NANOSECONDS_PER_SECOND 1000000000
#define INTEGER_BITS 64

int arithmetic_number(Run *run, Compiler *compiler, Value value, SourcePos pos, Value *ret_number)
{
    if (value.kind == VALUE_INTEGER || value.kind == VALUE_FLOAT || value_is_time(value)) {
        *ret_number = value;
        return 0;
    }
    if (value.kind != VALUE_STRING || !convert_text_to_number(value.string, ret_number))
        return error_set(run, pos, "%s is not a number", format_for_message(run, value));
    error_set(run, pos, "the string %s is used as a number", format_for_message(run, value));
    return compiler_be_strict(run, compiler);
}

const Array *arithmetic_as_array(Run *run, Value value)
{
    if (value.kind == VALUE_ARRAY)
        return value.array;

    Array *items = NEW(run, Array);
    if (value.kind != VALUE_HASH) {
        vec_push(run, items, value);
        return items;
    }
    FOR_EACH (entry, value.hash) {
        Array *pair = NEW(run, Array);
        vec_push(run, pair, entry->key);
        vec_push(run, pair, entry->value);
        vec_push(run, items, value_array(pair));
    }
    return items;
}

static int refuse_operands(Run *run, Operator op, Value left, Value right)
{
    return error_set(run, NO_POS, "the operator '%s' does not apply to %s and %s", operator_text(op),
                     value_kind_name(left), value_kind_name(right));
}

static int refuse_overflow(Run *run, Operator op)
{
    return error_set(run, NO_POS, "the result of '%s' is outside the range of a 64-bit integer",
                     operator_text(op));
}

/* These equal a value of their own kind only if they are identical. */
static bool is_found_by_hash(Value value)
{
    return value.kind == VALUE_STRING || value.kind == VALUE_INTEGER || value.kind == VALUE_REFERENCE;
}

/* 1, 0 or -1. */
static int has_equal(Run *run, const Array *items, Value value)
{
    int found = 0;
    for (size_t i = 0; !found && i < items->count; i++)
        found = compare_exact(run, value, items->items[i]);
    return found;
}

int arithmetic_subtract_items(Run *run, const Array *from, const Array *unwanted, Value *ret_value)
{
    Array *kept = NEW(run, Array), others = {0};
    Hash hashed = {0};

    FOR_EACH (item, unwanted) {
        if (is_found_by_hash(*item))
            hash_set(run, &hashed, *item, UNDEF);
        else
            vec_push(run, &others, *item);
    }
    FOR_EACH (item, from) {
        int found = is_found_by_hash(*item) && hash_get(&hashed, *item);
        /* An integer may equal a float or a time. */
        if (!found && item->kind != VALUE_STRING)
            found = has_equal(run, is_found_by_hash(*item) ? &others : unwanted, *item);
        TRY(found);
        if (!found)
            vec_push(run, kept, *item);
    }
    *ret_value = value_array(kept);
    return 0;
}

/* An array adds its pairs to a hash; or, unless it holds only arrays, its keys and values by turns. */
static int add_array_to_hash(Run *run, Hash *hash, const Array *items)
{
    bool only_arrays = true;

    FOR_EACH (item, items)
        only_arrays &= item->kind == VALUE_ARRAY;
    if (!only_arrays && items->count % 2 != 0)
        return error_set(run, NO_POS, "cannot add an array with an odd number of items to a hash");

    for (size_t i = 0; i < items->count; i += only_arrays ? 1 : 2) {
        const Array *pair = only_arrays ? items->items[i].array : &(Array){items->items + i, 2};
        if (pair->count < 1 || pair->count > 2)
            return error_set(run, NO_POS, "cannot add to a hash a pair with %zu items", pair->count);
        hash_set(run, hash, pair->items[0], pair->count == 2 ? pair->items[1] : UNDEF);
    }
    return 0;
}

int arithmetic_add_to_hash(Run *run, Compiler *reducing, Value left, Value right, Value *ret_value)
{
    Hash pairs = {0};

    if (right.kind == VALUE_ARRAY)
        TRY(add_array_to_hash(run, &pairs, right.array));
    else if (right.kind != VALUE_HASH)
        return refuse_operands(run, OP_ADD, left, right);
    const Hash *more = right.kind == VALUE_HASH ? right.hash : &pairs;
    Hash *sum =
        reducing ? memo_add_entries(run, reducing, left.hash, more) : hash_extended(run, left.hash, more);
    if (more->missed)
        sum->missed = more->missed;
    *ret_value = value_hash(sum);
    return 0;
}

static Value subtract_from_hash(Run *run, const Hash *from, Value right)
{
    Hash *kept = NEW(run, Hash), listed = {0};

    if (right.kind != VALUE_HASH) {
        const Array *keys = arithmetic_as_array(run, right);
        FOR_EACH (key, keys)
            hash_set(run, &listed, *key, UNDEF);
    }
    FOR_EACH (entry, from)
        if (!hash_get(right.kind == VALUE_HASH ? right.hash : &listed, entry->key))
            hash_set(run, kept, entry->key, entry->value);
    kept->missed = from->missed;
    return value_hash(kept);
}

static int apply_to_collection(Run *run, Operator op, Value left, Value right, Value *ret_value)
{
    if (left.kind == VALUE_ARRAY && op == OP_ADD)
        *ret_value = value_array(array_extended(run, left.array, arithmetic_as_array(run, right)));
    else if (left.kind == VALUE_ARRAY && op == OP_SHIFT_LEFT)
        *ret_value = value_array(array_extended(run, left.array, &(Array){&right, 1}));
    else if (left.kind == VALUE_ARRAY && op == OP_SUBTRACT)
        return arithmetic_subtract_items(run, left.array, arithmetic_as_array(run, right), ret_value);
    else if (left.kind == VALUE_HASH && op == OP_ADD)
        return arithmetic_add_to_hash(run, NULL, left, right, ret_value);
    else if (left.kind == VALUE_HASH && op == OP_SUBTRACT)
        *ret_value = subtract_from_hash(run, left.hash, right);
    else if (left.kind == VALUE_BINARY && right.kind == VALUE_BINARY && op == OP_ADD &&
             dialect_has(run, DIALECT_NEWER_SIGNATURES))
        *ret_value = (Value){.kind = VALUE_BINARY, .string = str_concat(run, left.string, right.string)};
    else
        return refuse_operands(run, op, left, right);
    return 0;
}

/* False on overflow. A negative count shifts the other way. */
static bool shift(int64_t number, int64_t count, bool leftward, int64_t *ret_result)
{
    uint64_t distance = count < 0 ? -(uint64_t)count : (uint64_t)count;

    if (leftward == (count < 0) || number == 0) {
        *ret_result = number >> MIN_OF(distance, INTEGER_BITS - 1);
        return true;
    }
    return distance < INTEGER_BITS && !__builtin_mul_overflow(number, (uint64_t)1 << distance, ret_result);
}

/* Division rounds down, and a remainder has the sign of the divisor, as in Ruby. */
static int apply_to_integers(Run *run, Operator op, int64_t left, int64_t right, int64_t *ret_result)
{
    bool fits = true;

    if (op == OP_ADD) {
        fits = !__builtin_add_overflow(left, right, ret_result);
    } else if (op == OP_SUBTRACT) {
        fits = !__builtin_sub_overflow(left, right, ret_result);
    } else if (op == OP_MULTIPLY || (op == OP_DIVIDE && right == -1)) {
        fits = !__builtin_mul_overflow(left, right, ret_result);
    } else if (op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT) {
        fits = shift(left, right, op == OP_SHIFT_LEFT, ret_result);
    } else if (right == 0) {
        return error_set(run, NO_POS, "division by zero");
    } else {
        int64_t remainder = right == -1 ? 0 : left % right;
        bool rounds_down = remainder != 0 && (remainder < 0) != (right < 0);
        *ret_result = op == OP_DIVIDE ? left / right - rounds_down : remainder + (rounds_down ? right : 0);
    }
    return fits ? 0 : refuse_overflow(run, op);
}

static double as_double(Value number)
{
    return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

/* Ruby shifts an integer by the whole part of a float. */
static bool truncate_float(double number, int64_t *ret_integer)
{
    if (!(fabs(number) < (double)INT64_MAX))
        return false;
    *ret_integer = (int64_t)number;
    return true;
}

static int apply_to_numbers(Run *run, Operator op, Value left, Value right, Value *ret_value)
{
    bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
    int64_t integer = right.integer;

    if (left.kind == VALUE_INTEGER &&
        (right.kind == VALUE_INTEGER || (shifts && truncate_float(right.real, &integer)))) {
        TRY(apply_to_integers(run, op, left.integer, integer, &integer));
        *ret_value = value_integer(integer);
        return 0;
    }
    if (shifts || op == OP_MODULO)
        return refuse_operands(run, op, left, right);

    double a = as_double(left), b = as_double(right);
    double result = op == OP_ADD ? a + b : op == OP_SUBTRACT ? a - b : op == OP_MULTIPLY ? a * b : a / b;
    if (isinf(result))
        return error_set(run, NO_POS, "the result of '%s' is infinite", operator_text(op));
    *ret_value = value_float(result);
    return 0;
}

/* Whole nanoseconds from `left op right`. */
static int nanoseconds_of(Run *run, Operator op, Value left, Value right, int64_t *ret_nanoseconds)
{
    Value result;

    TRY(apply_to_numbers(run, op, left, right, &result));
    *ret_nanoseconds = result.integer;
    return result.kind == VALUE_INTEGER || truncate_float(result.real, ret_nanoseconds)
               ? 0
               : refuse_overflow(run, op);
}

/* Beside a time, a number stands for seconds, except as a factor or a divisor. */
static int apply_to_times(Run *run, Operator op, Value left, Value right, Value *ret_value)
{
    bool commutes = op == OP_ADD || op == OP_MULTIPLY;
    if (commutes &&
        (!value_is_time(left) || (left.kind == VALUE_TIMESPAN && right.kind == VALUE_TIMESTAMP))) {
        Value swapped = left;
        left = right;
        right = swapped;
    }

    Value result = {.kind = left.kind == right.kind || !value_is_time(left) ? VALUE_TIMESPAN : left.kind};
    bool adds = op == OP_ADD || op == OP_SUBTRACT;
    bool stamp_fits = right.kind != VALUE_TIMESTAMP || (op == OP_SUBTRACT && left.kind == VALUE_TIMESTAMP);

    if (adds && stamp_fits) {
        Value second = value_integer(NANOSECONDS_PER_SECOND);
        int64_t a = left.integer, b = right.integer;
        if (!value_is_time(left))
            TRY(nanoseconds_of(run, OP_MULTIPLY, left, second, &a));
        if (!value_is_time(right))
            TRY(nanoseconds_of(run, OP_MULTIPLY, right, second, &b));
        TRY(apply_to_integers(run, op, a, b, &result.integer));
    } else if (left.kind == VALUE_TIMESPAN && right.kind == VALUE_TIMESPAN && op == OP_DIVIDE) {
        return apply_to_numbers(run, op, value_float(as_double(left)), value_float(as_double(right)),
                                ret_value);
    } else if (left.kind == VALUE_TIMESPAN && !value_is_time(right) &&
               (op == OP_MULTIPLY || op == OP_DIVIDE)) {
        TRY(nanoseconds_of(run, op, value_integer(left.integer), right, &result.integer));
    } else {
        return refuse_operands(run, op, left, right);
    }
    *ret_value = result;
    return 0;
}

int arithmetic_apply(Run *run, Compiler *compiler, Operator op, Value left, Value right, SourcePos pos,
                     Value *ret_value)
{
    if (left.kind == VALUE_URI && op == OP_ADD)
        return uri_resolve(run, left, right, ret_value);
    if (left.kind == VALUE_ARRAY || left.kind == VALUE_HASH || left.kind == VALUE_BINARY)
        return apply_to_collection(run, op, left, right, ret_value);

    TRY(arithmetic_number(run, compiler, left, pos, &left));
    TRY(arithmetic_number(run, compiler, right, pos, &right));
    if (value_is_time(left) || value_is_time(right))
        return apply_to_times(run, op, left, right, ret_value);
    return apply_to_numbers(run, op, left, right, ret_value);
}

int arithmetic_negate(Run *run, Compiler *compiler, Value operand, SourcePos pos, Value *ret_value)
{
    TRY(arithmetic_number(run, compiler, operand, pos, &operand));
    if (operand.kind == VALUE_TIMESTAMP)
        return error_set(run, pos, "a Timestamp cannot be negated");
    if (operand.kind == VALUE_FLOAT)
        operand.real = -operand.real;
    else
        TRY(apply_to_integers(run, OP_SUBTRACT, 0, operand.integer, &operand.integer));
    *ret_value = operand;
    return 0;
}
