#include "catalog/eval/classes.h"

#include "base/span.h"
#include "catalog/eval/data.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/instances.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/parameters.h"
#include "lang/extend.h"
#include "lang/format.h"

static int find_parent(Run *run, Compiler *compiler, Blueprint *class)
{
    const Definition *definition = class->definition;
    Blueprint *parent;

    if (definition->parent.len == 0 || class->parent)
        return 0;
    TRY(loader_need_class(run, compiler, definition->parent, definition->pos, &parent));
    for (const Blueprint *ancestor = parent; ancestor; ancestor = ancestor->parent)
        if (ancestor == class)
            return error_set(run, definition->pos, "class %.*s inherits from itself", STR_ARG(class->name));
    class->parent = parent;
    return 0;
}

/* Adds the class to the catalog, after the classes that it inherits. */
static int add_class(Run *run, Scope *scope, const ResourceTerms *terms, Blueprint *class)
{
    Compiler *compiler = scope->compiler;
    Resource *resource;

    TRY(run_check_stack(run, terms->pos));
    TRY(find_parent(run, compiler, class));
    if (class->parent && !class->parent->resource)
        TRY(add_class(run, scope, &(ResourceTerms){.type = &class_type, .pos = terms->pos}, class->parent));
    if (terms->type->kind == RESOURCE_CLASS &&
        (str_is(class->name, "main") || str_is(class->name, "settings")))
        return error_set(run, terms->pos, "the class '%.*s' is built in, and cannot be declared",
                         STR_ARG(class->name));

    Str title = terms->type->kind == RESOURCE_NODE ? class->name : catalog_type_name(run, class->name);
    TRY(declare_add(run, compiler, scope, terms, value_string(title), &resource));
    resource->declaration->blueprint = class;
    resource->from_yaml = class->definition->from_yaml;
    if (resource->sandbox.len == 0)
        resource->sandbox = class->definition->sandbox;
    class->resource = resource;
    FOR_EACH (tag, &resource->tags)
        map_set(run, &compiler->class_tags, *tag, resource);
    if (class->parent)
        declare_note_include(run, resource, class->parent->resource);
    return 0;
}

int classes_include(Run *run, Scope *scope, const StrList *names, SourcePos pos, ResourceList *included)
{
    Compiler *compiler = scope->compiler;
    size_t first = included->count;

    FOR_EACH (name, names) {
        Blueprint *class;
        if (loader_need_class(run, compiler, *name, pos, &class) < 0 ||
            (!class->resource &&
             add_class(run, scope, &(ResourceTerms){.type = &class_type, .pos = pos}, class) < 0)) {
            TRY(compiler_recover(run, compiler, compiler->current));
            continue;
        }
        declare_note_include(run, compiler->current, class->resource);
        vec_push(run, included, class->resource);
    }
    for (size_t i = first; i < included->count; i++)
        TRY(classes_evaluate(run, compiler, included->items[i]));
    return 0;
}

int classes_add(Run *run, Scope *scope, const ResourceTerms *terms, Str name, Resource **ret_class)
{
    Compiler *compiler = scope->compiler;
    Blueprint *class;

    TRY(loader_need_class(run, compiler, name, terms->pos, &class));
    TRY(add_class(run, scope, terms, class));
    declare_note_include(run, compiler->current, class->resource);
    *ret_class = class->resource;
    return 0;
}

int classes_declare(Run *run, Scope *scope, const ResourceTerms *terms, Str name)
{
    Resource *class;

    TRY(classes_add(run, scope, terms, name, &class));
    return classes_evaluate(run, scope->compiler, class);
}

void classes_contain(Run *run, Resource *container, Resource *resource)
{
    const ResourceList *contents = &container->declaration->contents;

    if (contents->count < resource->containers.count ? resource_list_has(contents, resource)
                                                     : resource_list_has(&resource->containers, container))
        return;
    vec_push(run, &resource->containers, container);
    vec_push(run, &container->declaration->contents, resource);
}

/* A class is in the stage that it names, or else in that of what declared it. */
static int join_stage(Run *run, Compiler *compiler, Resource *class)
{
    Value name = resource_get(class, "stage");
    Str title = STR("main");

    if (!value_is_true(name) && class->declaration->scope)
        name = resource_get(class->declaration->scope->resource, "stage");
    if (name.kind == VALUE_REFERENCE)
        return error_set(run, class->pos, "'stage' takes the name of a stage, not a reference");
    if (value_is_true(name))
        TRY(format_text(run, name, &title));

    Resource *stage = catalog_find(run, &compiler->catalog, stage_type.name, title);
    if (!stage)
        return error_set(run, class->pos, "could not find the stage '%.*s' of %s", STR_ARG(title),
                         resource_label(run, class));
    if (!str_is(stage->title, "main") && !value_is_true(resource_get(class, "stage")))
        resource_set(run, class, STR("stage"), value_string(stage->title), class->pos);

    vec_push(run, &class->containers, stage);
    for (Resource **slot = &class->containers.items[class->containers.count - 1];
         slot > class->containers.items; slot--) {
        slot[0] = slot[-1];
        slot[-1] = stage;
    }
    return 0;
}

static int take_parameter_from_data(Run *run, Scope *scope, const Parameter *parameter)
{
    Resource *class = scope->resource;
    HieraAnswer answer;

    if (resource_get(class, str_c(run, parameter->name)).kind != VALUE_UNDEF)
        return 0;
    Str key = str_format(run, "%.*s::%.*s", STR_ARG(scope->source->name), STR_ARG(parameter->name));
    int found = data_look_up(run, scope, (HieraQuery){.key = key}, &answer);
    if (found < 0)
        return error_wrap(run, parameter->pos, "cannot look up '%s'", key.ptr);
    if (found && (answer.value.kind != VALUE_UNDEF || !parameter->default_value))
        resource_set(run, class, parameter->name, answer.value, answer.pos.source ? answer.pos : class->pos);
    return 0;
}

static int bind_text(Run *run, Scope *scope, const char *name, Str text)
{
    return scope_bind(run, scope, (Binding){.name = str_from(name), .value = value_string(text)});
}

static int bind_names(Run *run, Scope *scope)
{
    const Resource *resource = scope->resource;
    Binding name = {.name = STR("name"), .value = resource_get(resource, "name")};
    Binding title = {.name = STR("title"), .value = resource->declaration->title};

    if (!value_is_true(name.value))
        name.value = title.value;
    if (resource->kind == RESOURCE_CLASS) {
        TRY(format_text(run, name.value, &name.value.string));
        name.value = value_string(str_lower(run, name.value.string));
        title.value = value_string(str_lower(run, resource->title));
    }
    if (instances_is_tried(scope))
        title.state = name.state = BINDING_FAILED;
    TRY(bind_text(run, scope, "module_name", scope->source->module));
    if (scope->caller)
        TRY(bind_text(run, scope, "caller_module_name", scope->caller->source->module));
    TRY(scope_bind(run, scope, title));
    return scope_bind(run, scope, name);
}

/* Puts each attribute in the frame, metaparameters too. */
static int gather_parameters(Run *run, Scope *scope, Frame *frame)
{
    Resource *resource = scope->resource;

    FOR_EACH (parameter, &scope->source->definition->parameters) {
        if (instances_is_tried(scope) && !parameter->default_value)
            frame_add(run, frame, (Binding){.name = parameter->name, .state = BINDING_FAILED});
        if (resource->kind != RESOURCE_CLASS || take_parameter_from_data(run, scope, parameter) == 0)
            continue;
        TRY(compiler_recover(run, scope->compiler, resource));
        frame_add(run, frame, (Binding){.name = parameter->name, .state = BINDING_FAILED});
    }
    FOR_EACH (attribute, &resource->attributes) {
        if (str_is(attribute->name, "name") || frame_find(frame, attribute->name))
            continue;
        if (declare_check_attribute(run, resource, attribute->name, attribute->pos) < 0)
            TRY(compiler_recover(run, scope->compiler, resource));
        else
            frame_add(run, frame, (Binding){attribute->name, attribute->value, BINDING_SET, attribute->pos});
    }
    return 0;
}

static Value mark_reference(Run *run, Value value)
{
    if (value.kind != VALUE_REFERENCE || value.reference->is_attribute)
        return value;
    value = value_reference(run, value.reference->type, value.reference->title);
    ((Reference *)value.reference)->is_attribute = true;
    return value;
}

/* As a parameter, a reference or a list of them prints as in a catalog: Notify[a]. Many resources may be
 * given one list. */
static Value mark_references(Run *run, Compiler *compiler, Value value)
{
    if (value.kind != VALUE_ARRAY || value.array->count == 0 || value.array->items[0].kind != VALUE_REFERENCE)
        return mark_reference(run, value);

    Str key = map_address_key(run, value.array->items);
    Array *marked = map_get(&compiler->marked_lists, key);
    if (!marked || marked->count != value.array->count) {
        marked = NEW(run, Array);
        FOR_EACH (item, value.array)
            vec_push(run, marked, mark_reference(run, *item));
        map_set(run, &compiler->marked_lists, key, marked);
        map_set(run, &compiler->marked_lists, map_address_key(run, marked->items), marked);
    }
    return value_array(array_borrowed(run, marked));
}

static int bind_parameters(Run *run, Scope *scope)
{
    const ParameterList *parameters = &scope->source->definition->parameters;
    Resource *resource = scope->resource;
    Frame frame = {0};

    TRY(gather_parameters(run, scope, &frame));
    scope->locals.frame = &frame;
    int result = parameters_bind_by_name(run, scope, parameters, scope->label, resource->pos, true);
    scope->locals.frame = NULL;
    TRY(result);

    FOR_EACH (binding, &frame) {
        if (binding->state == BINDING_SET) {
            resource_set(run, resource, binding->name, binding->value, binding->pos);
            if (str_is(binding->name, "tag"))
                TRY(declare_tags(run, resource, binding->value, binding->pos));
        }
        /* Arrows may add to the attribute's array later, and must not change the default that it came from.
         */
        if (binding->value.kind == VALUE_ARRAY &&
            (str_is(binding->name, "before") || str_is(binding->name, "notify")) &&
            map_has(&scope->source->parameters, binding->name))
            resource_set(run, resource, binding->name, value_array(value_flatten(run, binding->value)),
                         binding->pos);
        binding->value = mark_references(run, scope->compiler, binding->value);
        TRY(scope_bind(run, scope, *binding));
    }
    return 0;
}

static int evaluate_body(Run *run, Compiler *compiler, Resource *resource, const Array *groups)
{
    Blueprint *blueprint = resource->declaration->blueprint;

    if (blueprint->parent) {
        TRY(classes_evaluate(run, compiler, blueprint->parent->resource));
        if (!blueprint->parent->scope)
            return error_set(run, blueprint->definition->pos,
                             "the class %.*s, which %.*s inherits, is not ready",
                             STR_ARG(blueprint->parent->name), STR_ARG(blueprint->name));
        /* Its parameters are this class's variables too. */
        FOR_EACH (read, &blueprint->parent->resource->reads)
            vec_push(run, &resource->reads, *read);
    }

    Scope *scope = scope_new(run, compiler, resource->declaration->scope, resource);
    if (resource->kind != RESOURCE_DEFINED) {
        blueprint->scope = scope;
        vec_push(run, &compiler->catalog.classes, blueprint->name);
    }
    TRY(bind_names(run, scope));
    TRY(bind_parameters(run, scope));
    if (resource->kind == RESOURCE_CLASS)
        TRY(join_stage(run, compiler, resource));
    scope->locals.groups = groups;
    return evaluate_statements(run, scope, blueprint->definition->body);
}

static int evaluate_once(Run *run, Compiler *compiler, Resource *resource, const Array *groups)
{
    Resource *outer = compiler->current;

    if (resource->declaration->evaluated)
        return 0;
    resource->declaration->evaluated = true;
    declare_take_scope_tags(run, resource);

    SPAN(.kind = SPAN_CLASS, .type = resource->type, .name = resource->title,
         .class = (resource_class(resource) ?: resource)->title,
         .pos = resource->kind == RESOURCE_DEFINED ? resource->pos
                                                   : resource->declaration->blueprint->definition->pos);
    compiler->current = resource;
    int result =
        run_check_stack(run, resource->pos) < 0 ? -1 : evaluate_body(run, compiler, resource, groups);
    compiler->current = outer;
    return result < 0 ? compiler_recover(run, compiler, resource) : 0;
}

int classes_evaluate(Run *run, Compiler *compiler, Resource *resource)
{
    return evaluate_once(run, compiler, resource, NULL);
}

int classes_evaluate_node(Run *run, Compiler *compiler, Scope **ret_scope)
{
    const Array *groups = NULL;
    Blueprint *node = NULL;

    TRY(loader_find_node(run, compiler, &node, &groups));
    if (node) {
        ResourceTerms terms = {.type = &node_type, .pos = node->definition->pos};
        TRY(add_class(run, compiler->top, &terms, node));
        TRY(evaluate_once(run, compiler, node->resource, groups));
    }
    *ret_scope = node && node->scope ? node->scope : compiler->top;
    return 0;
}

static int add_built_in_class(Run *run, Compiler *compiler, Str title, Str name, Resource **ret_resource)
{
    static const Definition empty = {.kind = DEFINITION_CLASS};
    Blueprint *blueprint = NEW(run, Blueprint);

    TRY(declare_add(run, compiler, NULL, &(ResourceTerms){.type = &class_type}, value_string(title),
                    ret_resource));
    *blueprint =
        (Blueprint){.definition = &empty, .name = name, .module = STR(""), .resource = *ret_resource};
    (*ret_resource)->declaration->blueprint = blueprint;
    (*ret_resource)->declaration->evaluated = true;
    return join_stage(run, compiler, *ret_resource);
}

int classes_open_main(Run *run, Compiler *compiler)
{
    Resource *stage, *settings, *main;

    TRY(declare_add(run, compiler, NULL, &(ResourceTerms){.type = &stage_type}, value_text("main"), &stage));
    TRY(add_built_in_class(run, compiler, STR("Settings"), STR("settings"), &settings));
    tags_add(run, &settings->tags, settings->title);
    vec_push(run, &compiler->catalog.classes, STR("settings"));
    map_set(run, &compiler->class_tags, STR("settings"), settings);
    TRY(add_built_in_class(run, compiler, STR("main"), STR(""), &main));

    compiler->current = main;
    compiler->top = main->declaration->blueprint->scope = scope_new(run, compiler, NULL, main);

    Hash *server_facts = NEW(run, Hash);
    Binding *binding = NEW(run, Binding);
    hash_set_text(run, server_facts, "environment", value_text(compiler->site->environment));
    *binding = (Binding){.name = STR("server_facts"), .value = value_hash(server_facts)};
    map_set(run, &compiler->top->variables, binding->name, binding);
    return bind_names(run, compiler->top);
}

int classes_evaluate_settings(Run *run, Compiler *compiler)
{
    ResourceList *resources = &compiler->catalog.resources;
    Resource *settings = catalog_find(run, &compiler->catalog, class_type.name, STR("settings"));
    Resource *main = compiler->top->resource;
    Blueprint *class;

    if (!loader_has_written(compiler, STR("settings")))
        return 0;
    TRY(loader_need_class(run, compiler, STR("settings"), NO_POS, &class));
    class->resource = settings;
    *settings->declaration = (Declaration){.type = &class_type,
                                           .blueprint = class,
                                           .title = value_string(settings->title),
                                           .scope = compiler->top};
    settings->containers.count = compiler->catalog.classes.count = 0;
    TRY(classes_evaluate(run, compiler, settings));

    /* What it declared comes before the main class. */
    for (; main->index + 1 < resources->count; main->index++) {
        resources->items[main->index] = resources->items[main->index + 1];
        resources->items[main->index]->index--;
    }
    resources->items[main->index] = main;
    return 0;
}
