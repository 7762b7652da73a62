/* The arguments of the types that are kept as they were written: Callable, Error, Iterator and Runtime. */
#include "lang/datatype/model.h"

static int check_arguments(Run *run, const DataType *type, const char *expected, const Array *arguments)
{
    const DataType *form;

    TRY(datatype_parse(run, str_from(expected), NULL, &form));
    return datatype_assert(run, form, value_array(arguments), "the list of arguments of %.*s[]",
                           STR_ARG(type->name));
}

static bool is_count(Value value)
{
    return value.kind == VALUE_INTEGER || value.kind == VALUE_DEFAULT;
}

/* Type*, min?, max?, Callable?: with numbers for counts, and `0, 0` if there is nothing. */
static int callable_parameters(Run *run, const DataType *type, const Array *given, Array *kept)
{
    size_t next = 0;

    TRY(check_arguments(run, type, "Array[Variant[Type, Integer, Default]]", given));
    while (next < given->count && !is_count(given->items[next]))
        vec_push(run, kept, given->items[next++]);
    if (given->count == 0)
        *kept = *value_pair(run, value_integer(0), value_integer(0)).array;
    if (next < given->count) {
        Value low = given->items[next++], high = {.kind = VALUE_DEFAULT};
        if (next < given->count && is_count(given->items[next]))
            high = given->items[next++];
        vec_push(run, kept, low.kind == VALUE_INTEGER ? low : value_integer(0));
        if (high.kind == VALUE_INTEGER)
            vec_push(run, kept, high);
    }
    while (next < given->count)
        vec_push(run, kept, given->items[next++]);
    return 0;
}

static int build_callable(Run *run, DataType *type, const Array *arguments)
{
    if (arguments->count == 0 || arguments->items[0].kind != VALUE_ARRAY)
        return callable_parameters(run, type, arguments, &type->literals);

    Array *parameters = NEW(run, Array);
    TRY(check_arguments(run, type, "Tuple[Array, Type]", arguments));
    TRY(callable_parameters(run, type, arguments->items[0].array, parameters));
    type->literals = *value_pair(run, value_array(parameters), arguments->items[1]).array;
    return 0;
}

#define ERROR_ATTRIBUTE                                                                                      \
    "Variant[Default, Undef, String, Regexp, Type[Enum], Type[Pattern], Type[NotUndef], Type[Undef]]"

static int build_error(Run *run, DataType *type, const Array *arguments)
{
    type->literals = *arguments;
    if (arguments->count == 1 && arguments->items[0].kind == VALUE_HASH) {
        const Hash *named = arguments->items[0].hash;
        const Value *kind = hash_get_text(named, "kind"), *code = hash_get_text(named, "issue_code");
        Value any = {.kind = VALUE_DEFAULT};
        TRY(check_arguments(run, type, "Tuple[Hash[Enum[kind, issue_code], Any]]", arguments));
        type->literals = *value_pair(run, kind ? *kind : any, code ? *code : any).array;
    }
    while (type->literals.count && type->literals.items[type->literals.count - 1].kind == VALUE_DEFAULT)
        type->literals.count--;
    return check_arguments(run, type, "Array[" ERROR_ATTRIBUTE ", 1, 2]", &type->literals);
}

int type_build_opaque(Run *run, DataType *type, const Array *arguments)
{
    const Array *flat = value_flatten(run, value_array(arguments));

    if (str_is(type->name, "Object") || str_is(type->name, "TypeSet"))
        return error_unsupported(run, NO_POS, "defining %.*s types is not supported", STR_ARG(type->name));
    if (str_is(type->name, "Deferred"))
        return error_set(run, NO_POS, "the type Deferred takes no arguments");
    if (str_is(type->name, "Callable"))
        return build_callable(run, type, arguments);
    if (str_is(type->name, "Error"))
        return build_error(run, type, flat);
    type->literals = *flat;
    return check_arguments(run, type,
                           str_is(type->name, "Runtime") ? "Array[String[1], 2, 2]" : "Tuple[Type]", flat);
}
