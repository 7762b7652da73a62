#include "catalog/eval/late_steps.h"

#include "catalog/eval/late.h"

/* The outermost comes first, since it may guard what the others read. */
static void add_conditions(Run *run, const Resource *resource, Array *tests, SourcePos *pos)
{
    const Scope *scope = resource->declaration->scope;
    if (scope && scope->resource->kind == RESOURCE_DEFINED)
        add_conditions(run, scope->resource, tests, pos);
    if (resource->condition.value.kind == VALUE_UNDEF)
        return;
    vec_push(run, tests, resource->condition.value);
    *pos = resource->condition.pos;
}

static void require_sources(Run *run, Resource *resource)
{
    const Attribute *written = resource_attribute(resource, "require");
    Array *required = (Array *)value_flatten(run, written ? written->value : UNDEF);
    FOR_EACH (used, &resource->uses)
        if ((*used)->step)
            vec_push(run, required, value_reference(run, (*used)->step->type, (*used)->step->title));
    resource_set(run, resource, STR("require"), value_array(required),
                 written ? written->pos : resource->pos);
}

int late_steps_finish(Run *run, Compiler *compiler, Resource *resource)
{
    if (resource->kind != RESOURCE_PLAIN)
        return 0;
    Array *tests = NEW(run, Array);
    SourcePos pos = NO_POS;
    add_conditions(run, resource, tests, &pos);
    if (tests->count)
        resource->condition = (Attribute){.name = STR("when"), .value = value_array(tests), .pos = pos};
    late_add_sources(run, compiler, resource->condition.value, &resource->uses);
    FOR_EACH (attribute, &resource->attributes)
        late_add_sources(run, compiler, attribute->value, &resource->uses);
    if (resource->uses.count)
        require_sources(run, resource);
    if (tests->count && resource->shares.count)
        return error_set(run, pos,
                         "%s is declared in several places, so its 'when' cannot read a registered value",
                         resource_label(run, resource));
    return 0;
}
