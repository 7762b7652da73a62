/* Functions that declare classes and resources, or ask after them. */
#include "catalog/eval/classes.h"
#include "catalog/eval/collect.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "catalog/functions/functions.h"
#include "lang/format.h"
#include "lang/text/letter_case.h"

static int include_classes(Run *run, const Call *call, ResourceList *classes, Value *ret_value)
{
    const Array *items = value_flatten(run, value_array(&call->arguments));
    Array *references = NEW(run, Array);
    StrList names = {0};

    FOR_EACH (item, items) {
        bool is_class = item->kind == VALUE_REFERENCE && str_is(item->reference->type, "Class");
        if (!is_class && (item->kind != VALUE_STRING || item->string.len == 0))
            return error_set(run, call->pos, "%s is not the name of a class", format_for_message(run, *item));

        Str name = loader_plain_name(run, is_class ? item->reference->title : item->string);
        vec_push(run, &names, name);
        vec_push(run, references, value_reference(run, class_type.name, name));
    }
    *ret_value = value_array(references);
    return classes_include(run, call->context, &names, call->pos, classes);
}

static int function_include(Run *run, const Call *call, Value *ret_value)
{
    return include_classes(run, call, &(ResourceList){0}, ret_value);
}

static int function_contain(Run *run, const Call *call, Value *ret_value)
{
    const Scope *scope = call->context;
    ResourceList classes = {0};

    TRY(include_classes(run, call, &classes, ret_value));
    FOR_EACH (class, &classes)
        classes_contain(run, scope->resource, *class);
    return 0;
}

static int function_require(Run *run, const Call *call, Value *ret_value)
{
    const Scope *scope = call->context;
    ResourceList classes = {0};

    TRY(include_classes(run, call, &classes, ret_value));
    Declaration *declaration = scope->resource->declaration;
    Value present = resource_get(scope->resource, "require");
    if (present.kind != VALUE_ARRAY || present.array != declaration->required)
        declaration->required = (Array *)value_flatten(run, present);
    Array *required = declaration->required;
    FOR_EACH (class, &classes)
        vec_push(run, required,
                 value_reference(run, class_type.name, (*class)->declaration->blueprint->name));
    if (classes.count > 0)
        resource_set(run, scope->resource, STR("require"), value_array(required), call->pos);
    return 0;
}

static int function_realize(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return collect_realize(run, call->context, &call->arguments, call->pos);
}

static int create_instance(Run *run, const Call *call, ResourceTerms terms, const HashEntry *instance,
                           Array *references)
{
    Value shared = call_argument(call, 2);
    Hash *attributes = shared.kind == VALUE_HASH ? hash_copy(run, shared.hash) : NEW(run, Hash);

    if (instance->value.kind != VALUE_HASH)
        return error_set(run, call->pos, "create_resources(): the attributes of %s must be a Hash, not %s",
                         format_for_message(run, instance->key), value_kind_name(instance->value));
    FOR_EACH (entry, instance->value.hash)
        hash_set(run, attributes, entry->key, entry->value);
    TRY(declare_settings_from_hash(run, call->context, value_hash(attributes), call->pos, &terms.settings));

    const Array *titles = evaluate_items(run, instance->key);
    FOR_EACH (title, titles) {
        Value reference;
        TRY(declare_resource(run, call->context, &terms, *title, &reference));
        vec_push(run, references, reference);
    }
    return 0;
}

static int function_create_resources(Run *run, const Call *call, Value *ret_value)
{
    const Scope *scope = call->context;
    Str name = call_argument(call, 0).string;
    const Hash *instances = call_argument(call, 1).hash;
    ResourceTerms terms = {.takes_any_scalar = true,
                           .pos = call->pos,
                           .line = MAX_OF(call->pos.line, 1),
                           .is_virtual = str_starts_with(name, STR("@")),
                           .is_exported = str_starts_with(name, STR("@@"))};
    Array *references = NEW(run, Array);

    *ret_value = value_array(references);
    if (instances->count == 0)
        return 0;
    if (terms.is_exported)
        TRY(compiler_check_unshared(run, scope->compiler, call->pos, "exporting resources (@@)"));

    name = loader_plain_name(run, str_skip(name, (size_t)terms.is_virtual + terms.is_exported));
    TRY(declare_find_type(run, call->context, name, false, call->pos, &terms.type));
    FOR_EACH (instance, instances)
        TRY(create_instance(run, call, terms, instance, references));
    return 0;
}

/* These three give 1, 0 or -1. */
static int name_is_defined(Run *run, Scope *scope, Str name)
{
    const DeclaredType *type;
    Blueprint *class;

    if (name.len > 1 && name.ptr[0] == '$')
        return scope_has(run, scope, str_skip(name, 1));
    if (name.len == 0 || str_is(name, "main") || str_is(name, "settings"))
        return name.len > 0;
    int found = loader_find_type(run, scope->compiler, name, false, &type);
    return found != 0 ? found : loader_find_class(run, scope->compiler, name, &class);
}

/* `File` asks after the type, and `Type[Class['ntp']]` after the class's definition. */
static int type_is_defined(Run *run, Scope *scope, const DataType *type)
{
    Compiler *compiler = scope->compiler;
    const DeclaredType *declared;
    Blueprint *class;
    Str name, inner;

    if (catalog_split_reference(datatype_text(run, type), &name, &inner) && str_is(name, "Type")) {
        TRY(datatype_parse(run, inner, &compiler->resolver, &type));
        Value entry = datatype_to_value(run, type);
        if (entry.kind == VALUE_REFERENCE && str_is(entry.reference->type, "Class"))
            return loader_find_class(run, compiler, entry.reference->title, &class);
        if (entry.kind == VALUE_REFERENCE)
            return catalog_find(run, &compiler->catalog, entry.reference->type, entry.reference->title) !=
                   NULL;
    }
    if (!datatype_is_resource(type, &name) || name.len == 0 || str_is(name, "Class"))
        return error_set(run, NO_POS, "defined() takes a name, a reference or a resource type, not %s",
                         datatype_text(run, type).ptr);
    return loader_find_type(run, compiler, name, false, &declared);
}

static int is_defined(Run *run, Scope *scope, Value value)
{
    if (value.kind == VALUE_STRING)
        return name_is_defined(run, scope, value.string);
    if (value.kind == VALUE_TYPE)
        return type_is_defined(run, scope, value.type);
    return declare_consult(run, scope->compiler, value.reference) != NULL;
}

static int function_defined(Run *run, const Call *call, Value *ret_value)
{
    int found = 0;

    for (size_t i = 0; found == 0 && i < call->arguments.count; i++)
        found = is_defined(run, call->context, call->arguments.items[i]);
    *ret_value = value_boolean(found > 0);
    return MIN_OF(found, 0);
}

static int function_tag(Run *run, const Call *call, UNUSED Value *ret_value)
{
    const Scope *scope = call->context;
    return declare_tags(run, scope->resource, value_array(&call->arguments), call->pos);
}

static int function_tagged(Run *run, const Call *call, Value *ret_value)
{
    const Scope *scope = call->context;

    *ret_value = value_boolean(true);
    FOR_EACH (argument, &call->arguments) {
        Str tag;
        TRY(format_text(run, *argument, &tag));
        tag = text_downcase(run, tag);
        if (!map_has(&scope->compiler->class_tags, tag) && !declare_has_tag(scope->resource, tag))
            *ret_value = value_boolean(false);
    }
    return 0;
}

const Function catalog_functions[] = {
    {"contain", "$name, *$names", function_contain},
    {"create_resources", "String $type, Hash $instances, Hash $defaults = undef", function_create_resources},
    {"defined", "Variant[String, Type] $name, Variant[String, Type] *$names", function_defined},
    {"include", "$name, *$names", function_include},
    {"realize", "$reference, *$references", function_realize},
    {"require", "$name, *$names", function_require},
    {"tag", "$tag, *$tags", function_tag},
    {"tagged", "$tag, *$tags", function_tagged},
    {0},
};
