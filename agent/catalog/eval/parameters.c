#include "catalog/eval/parameters.h"

#include "base/suggest.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/late.h"
#include "catalog/eval/memo.h"
#include "lang/function.h"

const Parameter *parameters_find(const ParameterList *parameters, Str name)
{
    FOR_EACH (parameter, parameters)
        if (str_equal(parameter->name, name))
            return parameter;
    return NULL;
}

int parameters_refuse(Run *run, const ParameterList *parameters, Str name, Str callee, SourcePos pos)
{
    Suggestion nearest = {.typed = name};

    FOR_EACH (parameter, parameters)
        suggest_consider(&nearest, parameter->name);
    return error_set(run, pos, "%.*s has no parameter named '%.*s'%s", STR_ARG(callee), STR_ARG(name),
                     suggest_text(run, &nearest));
}

static int assert_parameter(Run *run, const DataType *type, Value value, const Parameter *parameter,
                            Str callee)
{
    if (datatype_assert(run, type, value, "%.*s: parameter '%.*s'", STR_ARG(callee),
                        STR_ARG(parameter->name)) == 0)
        return 0;
    /* It was meant to be a secret, so the error must not show its line. */
    if (value.kind == VALUE_STRING && str_contains(datatype_text(run, type), STR("Sensitive")))
        value_sensitive(run, value);
    return -1;
}

int parameter_check(Run *run, Scope *scope, const Parameter *parameter, Value value, Str callee)
{
    const DataType *type;

    if (!parameter->type)
        return 0;
    TRY(evaluate_type(run, scope, parameter->type, &type));
    int fits = datatype_fits_named_parameter(run, type, value);
    TRY(fits);
    return fits ? 0 : assert_parameter(run, type, value, parameter, callee);
}

static int check_positional(Run *run, Scope *scope, const Parameter *parameter, Value value, Str callee)
{
    const DataType *type;

    if (!parameter->type)
        return 0;
    TRY(evaluate_type(run, scope, parameter->type, &type));
    if (!parameter->captures_rest && memo_fits(run, scope->compiler, parameter->type, type, value))
        return 0;

    /* The type of `*$rest` is that of each item, unless it is an array type. */
    const Node *base =
        parameter->type->kind == NODE_ACCESS ? parameter->type->access.target : parameter->type;
    if (!parameter->captures_rest || (base->kind == NODE_TYPE_NAME && str_is(base->name, "Array")))
        return assert_parameter(run, type, value, parameter, callee);
    FOR_EACH (item, value.array)
        TRY(assert_parameter(run, type, *item, parameter, callee));
    return 0;
}

/* Matches in a default neither last nor, as in Puppet, hide the earlier ones. */
static int evaluate_default(Run *run, Scope *scope, const Parameter *parameter, Value *ret_value)
{
    const Array *groups = scope->locals.groups;

    int result = late_evaluate(run, scope, parameter->default_value, ret_value);
    scope->locals.groups = groups;
    return result;
}

static int gather_rest(Run *run, Scope *scope, const Parameter *parameter, const Array *arguments,
                       size_t first, Value *ret_value)
{
    Array *rest = NEW(run, Array);

    for (size_t i = first; i < arguments->count; i++)
        vec_push(run, rest, arguments->items[i]);
    *ret_value = value_array(rest);
    if (!parameter->default_value || rest->count > 1 ||
        (rest->count == 1 && rest->items[0].kind != VALUE_UNDEF))
        return 0;

    Value fallback;
    TRY(evaluate_default(run, scope, parameter, &fallback));
    rest->count = 0;
    vec_push(run, rest, fallback);
    if (fallback.kind == VALUE_ARRAY)
        *ret_value = fallback;
    return 0;
}

static int check_count(Run *run, const ParameterList *parameters, size_t count, Str callee)
{
    size_t least, most;

    parameters_count(parameters, &least, &most);
    if (count >= least && count <= most)
        return 0;
    size_t limit = count < least ? least : most;
    const char *bound = least == most ? "" : count < least ? "at least " : "at most ";
    return error_set(run, NO_POS, "%.*s expects %s%zu argument%s, got %zu", STR_ARG(callee), bound, limit,
                     limit == 1 ? "" : "s", count);
}

int parameters_bind_in_order(Run *run, Scope *scope, const ParameterList *parameters, const Array *arguments,
                             Str callee)
{
    Frame *frame = scope->locals.frame;

    TRY(check_count(run, parameters, arguments->count, callee));
    frame->items = NEW_ARRAY(run, Binding, parameters->count);
    frame->capacity = parameters->count;
    FOR_EACH (parameter, parameters)
        frame->items[frame->count++] = (Binding){parameter->name, UNDEF, BINDING_PENDING, parameter->pos};

    for (size_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = &parameters->items[i];
        Value value;

        if (parameter->captures_rest)
            TRY(gather_rest(run, scope, parameter, arguments, i, &value));
        else if (i < arguments->count)
            value = arguments->items[i];
        else
            TRY(evaluate_default(run, scope, parameter, &value));
        TRY(check_positional(run, scope, parameter, value, callee));
        frame->items[i].value = value;
        frame->items[i].state = BINDING_SET;
    }
    return 0;
}

/* For the usual ways in which data misses the type of a YAML class's parameter. Gives -1. */
static int advise(Run *run, Scope *scope, const Parameter *parameter, Value value)
{
    const Error *error = error_take(run);
    const char *advice = NULL;
    bool is_guessed = value.kind == VALUE_BOOLEAN || value.kind == VALUE_INTEGER || value.kind == VALUE_FLOAT;
    Value text = value_text(" "), hidden = {.kind = VALUE_SENSITIVE, .sensitive = &value};
    if (is_guessed && parameter_check(run, scope, parameter, text, STR("")) == 0)
        advice = "If it is meant as text, put quotes around it in the data.";
    else if (value.kind == VALUE_STRING && parameter_check(run, scope, parameter, hidden, STR("")) == 0)
        advice = "To make a value from the data Sensitive, give its key \"convert_to: Sensitive\" under "
                 "'lookup_options'.";
    run->error = error;
    return advice ? error_note(run, NO_POS, "%s", advice) : -1;
}

static int settle(Run *run, Scope *scope, const Parameter *parameter, size_t index, Str callee, SourcePos pos)
{
    Binding binding = scope->locals.frame->items[index];

    if (binding.state == BINDING_FAILED)
        return 0;
    if (parameter->default_value && binding.value.kind == VALUE_UNDEF) {
        TRY(evaluate_default(run, scope, parameter, &binding.value));
        /* A template's parameters have no resource. */
        if (!scope->compiler->output)
            binding.value = value_for_older_ruby(run, binding.value);
        binding.pos = parameter->pos;
    } else if (binding.state == BINDING_PENDING) {
        return error_set(run, pos.source ? pos : parameter->pos, "%.*s expects a value for parameter '%.*s'",
                         STR_ARG(callee), STR_ARG(parameter->name));
    }
    if (late_is(scope->compiler, binding.value))
        late_expect(run, scope, binding.value, parameter, callee);
    if (binding.value.kind != VALUE_DEFERRED &&
        parameter_check(run, scope, parameter, binding.value, callee) < 0) {
        if (scope->source->definition->from_yaml && scope->resource->kind == RESOURCE_CLASS)
            advise(run, scope, parameter, binding.value);
        return error_place(run, binding.pos.source ? binding.pos : pos);
    }

    binding.state = BINDING_SET;
    scope->locals.frame->items[index] = binding;
    return 0;
}

int parameters_bind_by_name(Run *run, Scope *scope, const ParameterList *parameters, Str callee,
                            SourcePos pos, bool may_recover)
{
    Frame *frame = scope->locals.frame;

    FOR_EACH (parameter, parameters)
        if (!frame_find(frame, parameter->name))
            frame_add(run, frame, (Binding){.name = parameter->name, .state = BINDING_PENDING});

    FOR_EACH (parameter, parameters) {
        size_t index = (size_t)(frame_find(frame, parameter->name) - frame->items);
        if (settle(run, scope, parameter, index, callee, pos) == 0)
            continue;
        if (!may_recover)
            return -1;
        TRY(compiler_recover(run, scope->compiler, scope->resource));
        frame->items[index].state = BINDING_FAILED;
    }
    return 0;
}
