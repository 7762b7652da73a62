#include "lang/function.h"

#include "lang/cache.h"
#include "lang/datatype/model.h"
#include "lang/function_dialects.h"
#include "lang/functions/core.h"
#include "lang/parser.h"

#include <string.h>

typedef struct Signature {
    ParameterList parameters;
    const DataType **types;
    size_t least, most;
} Signature;

static const Function *const core_tables[] = {
    collection_functions, iteration_functions, string_functions, pattern_functions, value_functions,
    number_functions,     order_functions,     tree_functions,   time_functions,    message_functions,
};

const Function *function_find_in(const Function *table, Str name)
{
    for (; name.len && table->name; table++)
        if (table->name[0] == name.ptr[0] && str_is(name, table->name))
            return table;
    return NULL;
}

const Function *function_find(Str name)
{
    const Function *function = NULL;
    for (size_t i = 0; !function && i < COUNT_OF(core_tables); i++)
        function = function_find_in(core_tables[i], name);
    return function;
}

void function_list_names(Run *run, StrList *names)
{
    for (size_t i = 0; i < COUNT_OF(core_tables); i++)
        for (const Function *function = core_tables[i]; function->name; function++)
            if (strcmp(function->name, FUNCTION_CHECK_HEREDOC) != 0)
                vec_push(run, names, str_from(function->name));
}

void parameters_count(const ParameterList *parameters, size_t *ret_least, size_t *ret_most)
{
    *ret_least = 0;
    *ret_most = parameters->count;
    FOR_EACH (parameter, parameters) {
        if (parameter->captures_rest)
            *ret_most = SIZE_MAX;
        else if (!parameter->default_value)
            *ret_least = (size_t)(parameter - parameters->items) + 1;
    }
}

static int load_signature(Run *run, const Function *function, const Signature **ret_signature)
{
    Str text = str_from(function_dialect_parameters(run, function) ?: "*$arguments");
    Signature *signature = map_get(&lang_cache(run)->signatures, text);
    if (!signature) {
        signature = NEW(run, Signature);
        TRY(parse_parameters(run, text, NO_POS, &signature->parameters));
        parameters_count(&signature->parameters, &signature->least, &signature->most);
        signature->types = NEW_ARRAY(run, const DataType *, signature->parameters.count);
        for (size_t i = 0; i < signature->parameters.count; i++)
            if (signature->parameters.items[i].type)
                TRY(datatype_evaluate(run, signature->parameters.items[i].type, NULL, &signature->types[i]));
        map_set(run, &lang_cache(run)->signatures, text, signature);
    }
    *ret_signature = signature;
    return 0;
}

int function_arguments_type(Run *run, const Function *row, const DataType **ret_type)
{
    const Signature *signature;
    DataType *tuple = type_new(run, TYPE_TUPLE);

    TRY(load_signature(run, row, &signature));
    for (size_t i = 0; i < signature->parameters.count; i++)
        type_add_part(run, tuple, signature->types[i] ?: type_bare(TYPE_ANY));
    tuple->range.low = value_integer((int64_t)signature->least);
    if (signature->most != SIZE_MAX)
        tuple->range.high = value_integer((int64_t)signature->most);
    *ret_type = tuple;
    return 0;
}

static int refuse_count(Run *run, const char *name, const Signature *signature, size_t given)
{
    size_t least = signature->least, most = signature->most;
    const char *expected = least == most      ? text_format(run, "%zu", least)
                           : most == SIZE_MAX ? text_format(run, "at least %zu", least)
                                              : text_format(run, "between %zu and %zu", least, most);
    bool is_one = least == 1 && (most == 1 || most == SIZE_MAX);
    return error_set(run, NO_POS, "'%s' expects %s argument%s, got %zu", name, expected, is_one ? "" : "s",
                     given);
}

/* On failure, *ret_progress tells how near the call came to fitting. */
static int check_call(Run *run, const Function *function, const Call *call, size_t *ret_progress)
{
    const Signature *signature;
    size_t count = call->arguments.count;
    *ret_progress = 0;
    TRY(load_signature(run, function, &signature));
    if (count < signature->least || count > signature->most)
        return refuse_count(run, function->name, signature, count);
    if (call->block ? function->block == BLOCK_NONE : function->block == BLOCK_REQUIRED)
        return error_set(run, NO_POS, "'%s' %s a block", function->name,
                         call->block ? "does not expect" : "expects");
    for (size_t i = 0; i < count; i++) {
        size_t position = MIN_OF(i, signature->parameters.count - 1);
        *ret_progress = i + 1;
        if (signature->types[position])
            TRY(datatype_assert(run, signature->types[position], call->arguments.items[i],
                                "'%s' parameter '%.*s'", function->name,
                                STR_ARG(signature->parameters.items[position].name)));
    }
    return 0;
}

static bool is_overload(const Function *row, const Function *first)
{
    return row->name && strcmp(row->name, first->name) == 0;
}

/* If no row fits, the error is that of the nearest. */
static int choose_row(Run *run, const Function *first, const Call *call, const Function **ret_row)
{
    const Error *nearest = NULL;
    size_t furthest = 0, progress;
    for (const Function *row = first; is_overload(row, first); row++) {
        if (check_call(run, row, call, &progress) == 0) {
            *ret_row = row;
            return 0;
        }
        const Error *error = error_take(run);
        if (!nearest || progress > furthest) {
            nearest = error;
            furthest = progress;
        }
    }
    run->error = nearest;
    for (const Function *row = first; is_overload(first + 1, first) && is_overload(row, first); row++)
        (void)error_note(run, NO_POS, "it accepts (%s)", row->parameters ? row->parameters : "");
    return -1;
}

int function_call(Run *run, const Function *function, const Call *call, Value *ret_value)
{
    Value value = UNDEF;
    if (choose_row(run, function, call, &function) < 0 || function->call(run, call, &value) < 0)
        return run->error ? error_place(run, call->pos) : -1;
    *ret_value = value;
    return 0;
}

Value call_argument(const Call *call, size_t index)
{
    return index < call->arguments.count ? call->arguments.items[index] : UNDEF;
}

Str call_text(const Call *call, size_t index)
{
    Value argument = call_argument(call, index);
    return argument.kind == VALUE_STRING ? argument.string : STR("");
}

Value call_named(const Call *call, size_t index, const char *name)
{
    if (call->arguments.count != 1 || call->arguments.items[0].kind != VALUE_HASH)
        return call_argument(call, index);
    const Value *value = hash_get_text(call->arguments.items[0].hash, name);
    return value ? *value : UNDEF;
}

bool block_accepts(const Block *block, size_t count)
{
    size_t least, most;
    parameters_count(block->parameters, &least, &most);
    return least <= count && count <= most;
}

int block_require(Run *run, const Call *call, size_t least, size_t most)
{
    if (!call->block || block_accepts(call->block, least) || block_accepts(call->block, most))
        return 0;
    return error_set(run, NO_POS, "this function's block must take %s parameter%s",
                     least == most ? text_format(run, "%zu", least)
                                   : text_format(run, "%zu or %zu", least, most),
                     most == 1 ? "" : "s");
}

int block_yield(Run *run, const Call *call, const Value *arguments, size_t count, Value *ret_value)
{
    return call->block->call(run, call->block, &(Array){(Value *)arguments, count}, false, ret_value);
}

int block_step(Run *run, const Call *call, const Value *arguments, size_t count, Value *ret_value)
{
    return call->block->call(run, call->block, &(Array){(Value *)arguments, count}, true, ret_value);
}

int block_finish(Run *run, const Call *call, Value result, Value *ret_value)
{
    return call->block ? block_yield(run, call, &result, 1, ret_value) : give(ret_value, result);
}
