#include "catalog/eval/ruby_bridge.h"

#include "catalog/bundle.h"
#include "catalog/eval/call.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/memo.h"
#include "catalog/eval/parameters.h"

/* Ruby may change the array or hash that it gets. */
static int get_variable(Run *run, void *scope, Str name, Value *ret_value)
{
    memo_forget_checks(((Scope *)scope)->compiler);
    return scope_find(run, scope, name, ret_value);
}

static int list_variables(Run *run, void *scope, StrList *ret_names)
{
    *ret_names = scope_names(run, scope);
    return 0;
}

static int set_variable(Run *run, void *scope, Str name, Value value)
{
    return scope_bind(run, scope, (Binding){.name = str_copy(run, name), .value = value});
}

static int call_ruby_block(Run *run, const Block *block, const Array *arguments, UNUSED bool may_break,
                           Value *ret_value)
{
    const RubyBlock *ruby = block->context;
    return ruby->call(run, ruby->context, arguments, ret_value);
}

/* Iterating functions ask how many parameters a lambda has. */
static ParameterList parameters_like(Run *run, const RubyBlock *block)
{
    static const Node optional = {.kind = NODE_LITERAL};
    bool has_rest = block->parameters_max == SIZE_MAX;
    ParameterList parameters = {0};

    for (size_t i = 0; i < (has_rest ? block->parameters_min : block->parameters_max); i++)
        vec_push(run, &parameters,
                 (Parameter){.default_value = i < block->parameters_min ? NULL : &optional});
    if (has_rest)
        vec_push(run, &parameters, (Parameter){.captures_rest = true});
    return parameters;
}

static int call_function(Run *run, void *context, Str name, const Array *arguments,
                         const RubyBlock *ruby_block, Value *ret_value)
{
    Scope *scope = context;
    ParameterList parameters = ruby_block ? parameters_like(run, ruby_block) : (ParameterList){0};
    Block block = {.call = call_ruby_block, .parameters = &parameters, .context = (void *)ruby_block};

    return call_if_known(run, scope, name, arguments, ruby_block ? &block : NULL,
                         scope->compiler->ruby_caller, ret_value);
}

static int has_function(Run *run, void *context, Str name, bool core_only)
{
    const Scope *scope = context;
    return call_is_known(run, scope->compiler, name, core_only);
}

static int find_resource(Run *run, void *context, Reference name, Str *ret_title, Value *ret_attributes)
{
    const Scope *scope = context;
    const Resource *resource = declare_consult(run, scope->compiler, &name);
    Hash *attributes = NEW(run, Hash);

    if (!resource)
        return 0;
    FOR_EACH (attribute, &resource->attributes)
        if (attribute->value.kind != VALUE_UNDEF)
            hash_set(run, attributes, value_string(attribute->name), bundle_unfold(run, attribute->value));
    *ret_title = resource->title;
    *ret_attributes = value_hash(attributes);
    return 1;
}

static int list_resources(Run *run, void *context, Array *references)
{
    const Scope *scope = context;

    FOR_EACH (resource, &scope->compiler->catalog.resources)
        if (!(*resource)->declaration->is_removed)
            vec_push(run, references, value_reference(run, (*resource)->type, (*resource)->title));
    return 0;
}

static int remove_resource(Run *run, void *context, Reference name)
{
    Catalog *catalog = &((Scope *)context)->compiler->catalog;
    Resource *resource = catalog_find(run, catalog, name.type, name.title);

    if (!resource)
        return 0;
    if (resource->kind != RESOURCE_PLAIN &&
        (resource->kind != RESOURCE_DEFINED || resource->declaration->evaluated))
        return error_unsupported(run, NO_POS, "removing %s, which may contain others, is not supported",
                                 resource_label(run, resource));
    resource->declaration->is_removed = resource->declaration->is_virtual = true;
    catalog_free_names(catalog, resource);
    return 0;
}

static int get_defaults(Run *run, void *scope, Str type, Value *ret_attributes)
{
    SettingList defaults = scope_defaults(run, scope, type);
    Hash *attributes = NEW(run, Hash);

    FOR_EACH (setting, &defaults)
        hash_set(run, attributes, value_string(setting->name), setting->value);
    *ret_attributes = value_hash(attributes);
    return 0;
}

static void *parent_of(void *scope)
{
    return ((Scope *)scope)->caller;
}

static int describe(Run *run, void *context, RubyScopeInfo *ret_info)
{
    const Scope *scope = context;

    *ret_info = (RubyScopeInfo){.resource = {scope->resource->type, scope->resource->title},
                                .tags = scope->resource->tags,
                                .classes = scope->compiler->catalog.classes};
    if (scope->caller && scope->source->definition)
        ret_info->pos = scope->source->definition->pos;
    ret_info->all_tags = compiler_catalog_tags(run, scope->compiler);
    return 0;
}

RubyScope ruby_bridge_scope(Scope *scope, SourcePos pos)
{
    static const RubyCallbacks callbacks = {
        .get_variable = get_variable,
        .list_variables = list_variables,
        .set_variable = set_variable,
        .call_function = call_function,
        .has_function = has_function,
        .find_resource = find_resource,
        .list_resources = list_resources,
        .remove_resource = remove_resource,
        .get_defaults = get_defaults,
        .parent_of = parent_of,
        .describe = describe,
    };

    scope->compiler->ruby_caller = pos;
    return (RubyScope){
        .callbacks = &callbacks, .scope = scope, .top_scope = scope->compiler->top, .pos = pos};
}

static int call_lambda(Run *run, void *context, const Array *arguments, Value *ret_value)
{
    const Block *block = context;
    return block->call(run, block, arguments, false, ret_value);
}

int ruby_bridge_call(Run *run, Scope *scope, Str name, const Call *call, Value *ret_value)
{
    SourcePos outer = scope->compiler->ruby_caller;
    RubyScope ruby = ruby_bridge_scope(scope, call->pos);
    RubyBlock block = {.call = call_lambda, .context = (void *)call->block};

    if (call->block)
        parameters_count(call->block->parameters, &block.parameters_min, &block.parameters_max);
    int result = ruby_function_call(run, scope->compiler->site->ruby, &ruby, name, &call->arguments,
                                    call->block ? &block : NULL, ret_value);
    scope->compiler->ruby_caller = outer;
    return result;
}
