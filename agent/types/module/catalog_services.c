/* The finished catalog, for a module's Ruby. */
#include "types/module/module_type.h"
#include "types/module/services.h"

static const Catalog *catalog_of(const RubyRequest *request)
{
    const TypeCall *call = request->context;
    return call->step->host->catalog;
}

/* Gives [reference, whether its type is a module's, attributes, tags, whether it waits for more]. */
static int serve_find(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                      Value *ret_value)
{
    const Resource *resource =
        catalog_find(run, catalog_of(request), arguments[0].string, arguments[1].string);
    if (!resource)
        return 0;
    Hash *attributes = NEW(run, Hash);
    FOR_EACH (attribute, &resource->attributes)
        hash_set(run, attributes, value_string(attribute->name), attribute->value);
    *ret_value =
        TUPLE(run, value_reference(run, resource->type, resource->title),
              value_boolean(resource->schema && module_type_is(resource_type(resource))),
              value_hash(attributes), ruby_strings(run, &resource->tags), value_boolean(resource->waits));
    return 0;
}

/* Gives references to the resources from a position on. */
static int serve_since(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                       Value *ret_value)
{
    const ResourceList *resources = &catalog_of(request)->resources;
    Array *references = NEW(run, Array);
    for (size_t i = (size_t)arguments[0].integer; i < resources->count; i++)
        vec_push(run, references,
                 value_reference(run, resources->items[i]->type, resources->items[i]->title));
    *ret_value = value_array(references);
    return 0;
}

const RubyService module_catalog_services[] = {
    {"catalog_find", "ss", serve_find},
    {"catalog_since", "i", serve_since},
    {0},
};
