/* `Init[T, arguments...]`: what `T.new` can be called with. The constructors' signatures say what that is. */
#include "lang/datatype/model.h"
#include "lang/functions/core.h"

/* The signatures take any String where a constructor has a better message for the wrong ones. */
static const DataType *with_texts(Run *run, const DataType *type, const DataType *texts)
{
    if (type == type_bare(TYPE_STRING))
        return texts;
    if (type->kind != TYPE_VARIANT && type->kind != TYPE_STRUCT)
        return type;

    DataType *narrower = type_new(run, type->kind);
    narrower->literals = type->literals;
    narrower->optional = type->optional;
    FOR_EACH (part, &type->parts)
        type_add_part(run, narrower, with_texts(run, *part, texts));
    return narrower;
}

/* One Tuple for each signature. */
static int list_signatures(Run *run, const DataType *target, DataType *signatures)
{
    TypeKind kind = type_resolve(target)->kind;
    const Function *first = convert_constructor(target);
    const DataType *texts;

    if (!first || kind == TYPE_OPTIONAL || kind == TYPE_NOT_UNDEF)
        return error_set(run, NO_POS, "Init[] needs a type that 'new' can make, not %s",
                         datatype_text(run, target).ptr);
    TRY(convert_accepted_texts(run, target, &texts));
    for (const Function *row = first; row->name && strcmp(row->name, first->name) == 0; row++) {
        const DataType *given;
        TRY(function_arguments_type(run, row, &given));
        DataType *tuple = type_new(run, TYPE_TUPLE);
        tuple->range = given->range;
        FOR_EACH (part, &given->parts)
            type_add_part(run, tuple, with_texts(run, *part, texts));
        type_add_part(run, signatures, tuple);
    }
    return 0;
}

/* 1 if the signature takes a first argument and then these, 0 or -1. */
static int takes_further(Run *run, const DataType *signature, const Array *further)
{
    int all = range_has(signature->range, value_integer((int64_t)further->count + 1));

    for (size_t i = 0; all > 0 && i < further->count; i++)
        all = datatype_is_instance(run, type_part(signature, i + 1), further->items[i]);
    return all;
}

/* `single` gets what can be the first argument, and `lists` the arrays that can be all the arguments. */
static int gather(Run *run, const DataType *init, DataType *single, DataType *lists)
{
    DataType signatures = {TYPE_VARIANT};

    TRY(list_signatures(run, type_part(init, 0), &signatures));
    type_add_part(run, single, type_part(init, 0));
    FOR_EACH (signature, &signatures.parts) {
        int takes = takes_further(run, *signature, &init->literals);
        TRY(takes);
        if (takes)
            type_add_part(run, single, type_part(*signature, 0));
        if (init->literals.count == 0 && (*signature)->parts.count > 1)
            type_add_part(run, lists, *signature);
    }
    if (single->parts.count == 1)
        return error_set(run, NO_POS, "%s: 'new' does not take these arguments",
                         datatype_text(run, init).ptr);
    return 0;
}

int type_expand_init(Run *run, const DataType *init, const DataType **ret_type)
{
    DataType *all = type_new(run, TYPE_VARIANT);

    *ret_type = init->parts.count ? all : datatype_builtin(STR("RichData"));
    return init->parts.count ? gather(run, init, all, all) : 0;
}

int type_init_arguments(Run *run, const DataType *init, Value value, Array *ret_arguments)
{
    DataType single = {TYPE_VARIANT}, lists = {TYPE_VARIANT};

    TRY(gather(run, init, &single, &lists));
    if (value.kind == VALUE_ARRAY && init->literals.count == 0) {
        int is_one = datatype_is_instance(run, type_part(init, 0), value),
            are_all = datatype_is_instance(run, &lists, value);
        if (is_one == 0 && are_all == 0)
            is_one = datatype_is_instance(run, &single, value);
        TRY(MIN_OF(is_one, are_all));
        if (!is_one) {
            *ret_arguments = *value.array;
            return 0;
        }
    }
    *ret_arguments = (Array){0};
    vec_push(run, ret_arguments, value);
    FOR_EACH (argument, &init->literals)
        vec_push(run, ret_arguments, *argument);
    return 0;
}
