#include "catalog/eval/finish.h"

#include "catalog/bundle.h"
#include "catalog/eval/collect.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/deferred.h"
#include "catalog/eval/late.h"
#include "catalog/eval/late_steps.h"
#include "catalog/eval/parameters.h"
#include "catalog/order/yaml_steps.h"
#include "catalog/puppet_conf.h"
#include "catalog/shared.h"

static bool is_relationship(Str name)
{
    const ParamSpec *spec = schema_param(&metaparameters, name);
    return spec && spec->kind == PARAM_REFERENCE;
}

static int apply_override(Run *run, Compiler *compiler, const Override *override)
{
    Resource *resource;

    if (catalog_resolve(run, &compiler->catalog,
                        (Value){.kind = VALUE_REFERENCE, .reference = &override->target}, override->pos,
                        &resource) == 0)
        return declare_merge(run, compiler, resource, override);
    if (compiler_has_lost(run, compiler, override->target.title))
        return compiler_fail_again(run, compiler, override->pos, override->target.title);
    return error_wrap(run, override->pos, "cannot override");
}

/* A defined resource was checked when it was evaluated, but overrides may have come since. */
static int check_attribute(Run *run, Compiler *compiler, const Resource *resource, const Attribute *attribute)
{
    const Declaration *declaration = resource->declaration;

    TRY(declare_check_attribute(run, resource, attribute->name, attribute->pos));
    if (resource->kind != RESOURCE_DEFINED ||
        (declaration->evaluated && !map_has(&declaration->setters, attribute->name)))
        return 0;

    const Parameter *parameter = map_get(&declaration->blueprint->parameters, attribute->name);
    if (!parameter || attribute->value.kind == VALUE_DEFERRED ||
        (attribute->value.kind == VALUE_UNDEF && parameter->default_value) ||
        parameter_check(run, compiler->top, parameter, bundle_unfold(run, attribute->value),
                        str_from(resource_label(run, resource))) == 0)
        return 0;
    return error_place(run, attribute->pos);
}

/* Under `agent check` a faulty attribute is dropped, so that the checks that follow do not meet it again. */
static int check_attributes(Run *run, Compiler *compiler, Resource *resource)
{
    FOR_EACH (attribute, &resource->attributes) {
        if (check_attribute(run, compiler, resource, attribute) == 0)
            continue;
        TRY(compiler_recover(run, compiler, resource));
        attribute->value = UNDEF;
    }
    return 0;
}

static int hand_down(Run *run, const Resource *source, Resource *target)
{
    FOR_EACH (attribute, &source->attributes) {
        if (attribute->value.kind == VALUE_UNDEF || !schema_param(&metaparameters, attribute->name) ||
            is_relationship(attribute->name) ||
            resource_get(target, str_c(run, attribute->name)).kind != VALUE_UNDEF)
            continue;
        resource_set(run, target, attribute->name, attribute->value, attribute->pos);
        if (str_is(attribute->name, "tag"))
            TRY(declare_tags(run, target, attribute->value, attribute->pos));
    }
    declare_inherit_tags(run, &target->tags, &source->tags);
    return 0;
}

/* Puppet hands tags and metaparameters down only from the main class, not from a stage. */
static int hand_down_metaparameters(Run *run, Compiler *compiler)
{
    bool *visited = NEW_ARRAY(run, bool, compiler->catalog.resources.count);
    ResourceList queue = {0};

    vec_push(run, &queue, compiler->top->resource);
    for (size_t next = 0; next < queue.count; next++) {
        const Resource *source = queue.items[next];
        if (visited[source->index])
            continue;
        visited[source->index] = true;

        FOR_EACH (target, &source->declaration->contents) {
            TRY(hand_down(run, source, *target));
            vec_push(run, &queue, *target);
        }
    }
    return 0;
}

/* 1 if it names a resource, 0 if it does not and that has been recorded, or -1. */
static int check_reference(Run *run, Compiler *compiler, const Resource *resource, const Attribute *attribute,
                           Value reference)
{
    Resource *other;
    Str type, title = reference.kind == VALUE_REFERENCE ? reference.reference->title : STR("");

    if (bundle_contents(reference) ||
        catalog_resolve(run, &compiler->catalog, reference, attribute->pos, &other) == 0)
        return 1;
    if (reference.kind == VALUE_STRING)
        catalog_split_reference(reference.string, &type, &title);
    if (compiler_has_lost(run, compiler, title))
        compiler_fail_again(run, compiler, attribute->pos, title);
    error_wrap(run, attribute->pos, "%s: %.*s", resource_label(run, resource), STR_ARG(attribute->name));
    return compiler_recover(run, compiler, resource);
}

static int settle_relationship(Run *run, Compiler *compiler, const Resource *resource, Attribute *attribute)
{
    const Array *references = value_flatten(run, attribute->value);
    Array *kept = NEW(run, Array);

    FOR_EACH (reference, references) {
        int found = reference->kind == VALUE_UNDEF
                        ? 0
                        : check_reference(run, compiler, resource, attribute, *reference);
        TRY(found);
        if (found)
            vec_push(run, kept, *reference);
    }
    if (attribute->value.kind == VALUE_ARRAY)
        attribute->value = value_array(kept);
    else if (kept->count == 0)
        attribute->value = UNDEF;
    return 0;
}

/* Puppet flattens any array that holds a reference. */
static Value flatten_references(Run *run, Value value)
{
    if (value.kind != VALUE_ARRAY)
        return value;
    const Array *flat = value_flatten(run, value);
    FOR_EACH (item, flat)
        if (item->kind == VALUE_REFERENCE)
            return value_array(flat);
    return value;
}

static bool preprocesses_deferred(const Compiler *compiler)
{
    return puppet_conf_is_on(compiler->site->conf.values, "preprocess_deferred");
}

static bool is_postponed(Run *run, const Compiler *compiler, Value value)
{
    return !compiler->input->keeps_deferred && value_holds(value, VALUE_DEFERRED) &&
           (!preprocesses_deferred(compiler) || late_holds(run, compiler, value));
}

static bool null_is_a_value(const Resource *resource, Str name)
{
    const ParamSpec *spec =
        resource->from_yaml && resource->schema ? schema_param(resource->schema, name) : NULL;
    return spec && spec->flags & PARAM_DATA;
}

static int settle_attributes(Run *run, Compiler *compiler, Resource *resource)
{
    Attribute *written = resource->attributes.items;
    size_t count = resource->attributes.count;

    /* The attributes are rewritten in place, never ahead of the one being read. */
    resource->attributes.count = 0;
    resource->attribute_index = (HashIndex){0};
    for (size_t i = 0; i < count; i++) {
        Attribute attribute = written[i];

        if (is_relationship(attribute.name))
            TRY(settle_relationship(run, compiler, resource, &attribute));
        if (str_is(attribute.name, "name"))
            attribute.name = resource_name_attribute(resource);
        if (resource->kind == RESOURCE_PLAIN && is_postponed(run, compiler, attribute.value))
            vec_push(run, &resource->postponed, attribute);
        else if (attribute.value.kind != VALUE_UNDEF || null_is_a_value(resource, attribute.name))
            resource_set(run, resource, attribute.name, flatten_references(run, attribute.value),
                         attribute.pos);
    }
    return 0;
}

static void drop_virtual(ResourceList *resources)
{
    size_t kept = 0;

    FOR_EACH (resource, resources)
        if (!(*resource)->declaration->is_virtual)
            resources->items[kept++] = *resource;
    resources->count = kept;
}

static int copy_real_resources(Run *run, Compiler *compiler, Catalog *catalog)
{
    FOR_EACH (item, &compiler->catalog.resources) {
        Resource *resource = *item;
        if (resource->declaration->is_virtual)
            continue;
        drop_virtual(&resource->includes);
        if (compiler->late && late_steps_finish(run, compiler, resource) < 0)
            TRY(compiler_recover(run, compiler, resource));
        TRY(settle_attributes(run, compiler, resource));
        resource->waits = resource->postponed.count > 0;
        if (resource->waits || resource->uses.count)
            catalog->compiler = compiler;
        if (shared_finish(run, catalog, resource) < 0)
            TRY(compiler_recover(run, compiler, resource));
    }
    return 0;
}

int finish_catalog(Run *run, Compiler *compiler, Catalog **ret_catalog)
{
    TRY(collect_relate(run, compiler));
    FOR_EACH (override, &compiler->overrides)
        if (apply_override(run, compiler, *override) < 0)
            TRY(compiler_recover(run, compiler, (*override)->source->resource));
    FOR_EACH (resource, &compiler->catalog.resources) {
        declare_take_scope_tags(run, *resource);
        TRY(check_attributes(run, compiler, *resource));
    }
    bundle_shared_arrays(run, &compiler->catalog);
    TRY(hand_down_metaparameters(run, compiler));
    TRY(collect_check_realized(run, compiler));
    if (!compiler->input->keeps_deferred && preprocesses_deferred(compiler))
        TRY(deferred_resolve_catalog(run, compiler));

    Catalog *catalog = NEW(run, Catalog);
    catalog->classes = compiler->catalog.classes;
    catalog->left_out = compiler->catalog.left_out;
    catalog->tags = compiler_catalog_tags(run, compiler);
    TRY(copy_real_resources(run, compiler, catalog));
    yaml_steps_chain(run, catalog);
    *ret_catalog = catalog;
    return 0;
}
