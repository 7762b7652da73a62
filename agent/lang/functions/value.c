/* Functions of any value, and of types. */
#include "lang/datatype/model.h"
#include "lang/functions/core.h"

static int call_with(Run *run, const Call *call, Value *ret_value)
{
    return block_yield(run, call, call->arguments.items, call->arguments.count, ret_value);
}

static bool is_nil(Value value)
{
    return value.kind == VALUE_UNDEF && !value_is_undef_symbol(value);
}

static int call_then(Run *run, const Call *call, Value *ret_value)
{
    TRY(block_require(run, call, 1, 1));
    return is_nil(call_argument(call, 0)) ? 0 : call_with(run, call, ret_value);
}

static int call_lest(Run *run, const Call *call, Value *ret_value)
{
    TRY(block_require(run, call, 0, 0));
    *ret_value = call_argument(call, 0);
    return is_nil(*ret_value) ? block_yield(run, call, NULL, 0, ret_value) : 0;
}

static int call_unwrap(Run *run, const Call *call, Value *ret_value)
{
    return block_finish(run, call, value_unwrap(call_argument(call, 0)), ret_value);
}

static int call_type(Run *run, const Call *call, Value *ret_value)
{
    Str level = call->arguments.count > 1 ? call_argument(call, 1).string : STR("detailed");
    const DataType *type;
    TRY((str_is(level, "detailed") ? datatype_infer : type_infer_reduced)(run, call_argument(call, 0),
                                                                          &type));
    return give(ret_value,
                datatype_to_value(run, str_is(level, "generalized") ? type_generalize(run, type) : type));
}

static int call_assert_type(Run *run, const Call *call, Value *ret_value)
{
    const DataType *type = datatype_from_value(run, call_argument(call, 0)), *actual;
    if (!type)
        TRY(datatype_parse(run, call_argument(call, 0).string, call->resolver, &type));
    TRY(block_require(run, call, 2, 2));
    *ret_value = call_argument(call, 1);
    if (!call->block)
        return datatype_assert(run, type, *ret_value, "assert_type():");

    int fits = datatype_is_instance(run, type, *ret_value);
    if (fits)
        return fits < 0 ? -1 : 0;
    TRY(datatype_infer(run, *ret_value, &actual));
    return block_yield(run, call, (Value[]){datatype_to_value(run, type), datatype_to_value(run, actual)}, 2,
                       ret_value);
}

/* Converts all the arguments but the one that is the type. */
static int convert(Run *run, const Call *call, size_t type_position, Value *ret_value)
{
    Call inner = {.pos = call->pos, .resolver = call->resolver};
    Value value;
    for (size_t i = 0; i < call->arguments.count; i++)
        if (i != type_position)
            vec_push(run, &inner.arguments, call->arguments.items[i]);
    TRY(convert_call(run, datatype_from_value(run, call_argument(call, type_position)), &inner, &value));
    return block_finish(run, call, value, ret_value);
}

static int call_new(Run *run, const Call *call, Value *ret_value)
{
    return convert(run, call, 0, ret_value);
}

static int call_convert_to(Run *run, const Call *call, Value *ret_value)
{
    return convert(run, call, 1, ret_value);
}

static int call_annotate(Run *run, UNUSED const Call *call, UNUSED Value *ret_value)
{
    return error_unsupported(run, NO_POS, "the function 'annotate' is not supported");
}

const Function value_functions[] = {
    {"new", "Type $type, *$arguments", call_new, BLOCK_OPTIONAL},
    {"convert_to", "$value, Type $type, *$arguments", call_convert_to, BLOCK_OPTIONAL},
    {"assert_type", "Variant[Type, String] $type, $value", call_assert_type, BLOCK_OPTIONAL},
    {"type", "$value, Enum[detailed, reduced, generalized] $level = detailed", call_type},
    {"unwrap", "$value", call_unwrap, BLOCK_OPTIONAL},
    {"with", NULL, call_with, BLOCK_REQUIRED},
    {"then", "$value", call_then, BLOCK_REQUIRED},
    {"lest", "$value", call_lest, BLOCK_REQUIRED},
    {"annotate", NULL, call_annotate, BLOCK_OPTIONAL},
    {0},
};
