/* The finished catalog, for a module's Ruby. */
#include "base/log.h"
#include "catalog/bundle.h"
#include "types/generate.h"
#include "types/module/module_type.h"
#include "types/module/services.h"
#include "types/params.h"

/* From the titles that the helper knows bundles by, to their contents. */
#define TITLED_BUNDLES STR("bundles for Ruby")

static Host *host_of(const RubyRequest *request)
{
    const TypeCall *call = request->context;
    return call->step->host;
}

static bool is_a_modules(const Resource *resource)
{
    return resource->schema && module_type_is(resource_type(resource));
}

/* Gives each bundle in an attribute's value a title, so that the helper has to fetch its contents only once.
 */
static Value with_titled_bundles(Run *run, Host *host, Value value)
{
    if (!bundle_is_in(value))
        return value;
    Array *items = NEW(run, Array);
    FOR_EACH (item, value.array) {
        const Array *contents = bundle_contents(*item);
        Value titled = *item;
        if (contents) {
            /* With a copy of the type, it is a plain reference. */
            titled = value_reference(run, str_copy(run, item->reference->type),
                                     str_format(run, "%p", (void *)contents));
            map_set(run, host_table(run, host, TITLED_BUNDLES), titled.reference->title, contents);
        }
        vec_push(run, items, titled);
    }
    return value_array(items);
}

static int serve_bundle(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                        Value *ret_value)
{
    const Array *contents = map_get(host_table(run, host_of(request), TITLED_BUNDLES), arguments[0].string);
    if (!contents)
        return error_set(run, NO_POS, "there is no such bundle of references");
    *ret_value = value_array(contents);
    return 0;
}

/* [reference, whether its type is a module's, attributes, tags, whether it waits for more] */
Value module_describe_resource(Run *run, Host *host, const Resource *resource)
{
    Hash *attributes = NEW(run, Hash);
    FOR_EACH (attribute, &resource->attributes)
        hash_set(run, attributes, value_string(attribute->name),
                 with_titled_bundles(run, host, attribute->value));
    return TUPLE(run, value_reference(run, resource->type, resource->title),
                 value_boolean(is_a_modules(resource)), value_hash(attributes),
                 ruby_strings(run, &resource->tags), value_boolean(resource->waits));
}

static int serve_find(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                      Value *ret_value)
{
    const Resource *resource =
        catalog_find(run, host_of(request)->catalog, arguments[0].string, arguments[1].string);
    if (resource)
        *ret_value = module_describe_resource(run, host_of(request), resource);
    return 0;
}

/* Gives those of one type's resources. */
static int serve_titles(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                        Value *ret_value)
{
    Array *titles = NEW(run, Array);
    FOR_EACH (resource, &host_of(request)->catalog->resources)
        if (str_equal((*resource)->type, arguments[0].string))
            vec_push(run, titles, value_string((*resource)->title));
    *ret_value = value_array(titles);
    return 0;
}

/* Gives [reference, whether its type is a module's] for the resources from a position on. */
static int serve_since(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                       Value *ret_value)
{
    const ResourceList *resources = &host_of(request)->catalog->resources;
    Array *references = NEW(run, Array);
    for (size_t i = (size_t)arguments[0].integer; i < resources->count; i++)
        vec_push(run, references,
                 TUPLE(run, value_reference(run, resources->items[i]->type, resources->items[i]->title),
                       value_boolean(is_a_modules(resources->items[i]))));
    *ret_value = value_array(references);
    return 0;
}

static int validate_with(Run *run, Host *host, const Resource *resource, const Attribute *changed)
{
    const ResourceType *type = resource_type(resource);
    const ParamSpec *spec = schema_param(resource->schema, changed->name);
    if (spec && (spec->flags & (PARAM_NAMEVAR | PARAM_QUALIFIES) || str_is(changed->name, "provider") ||
                 str_is(changed->name, "schedule")))
        return error_unsupported(run, NO_POS, "changing '%s' is not supported in a module's Ruby",
                                 spec->name);
    TRY(params_validate_attribute(run, resource, changed));
    if (!type->validate || resource->waits || schema_param(&metaparameters, changed->name))
        return 0;

    Resource *trial = NEW(run, Resource);
    *trial = *resource;
    trial->attributes = (__typeof__(trial->attributes)){0};
    trial->attribute_index = (HashIndex){0};
    FOR_EACH (attribute, &resource->attributes)
        resource_set(run, trial, attribute->name, attribute->value, attribute->pos);
    resource_set(run, trial, changed->name, changed->value, changed->pos);
    return type->validate(run, host, trial);
}

/* Sets an attribute of a resource that is not a module's. One that would not be valid stays as it was. */
static int serve_set(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                     UNUSED Value *ret_value)
{
    const Step *step = ((const TypeCall *)request->context)->step;
    Resource *resource = catalog_find(run, step->host->catalog, arguments[0].string, arguments[1].string);
    if (!resource || arguments[3].kind == VALUE_UNDEF)
        return error_set(run, NO_POS, "there is no such resource, or no value for its attribute");
    Attribute changed = {.name = arguments[2].string, .value = arguments[3], .pos = step->resource->pos};
    /* What takes the place of a secret is one. */
    if (param_is_sensitive(resource, str_c(run, changed.name)) && !value_holds_sensitive(changed.value))
        changed.value = value_sensitive(run, changed.value);
    if (resource->schema && validate_with(run, step->host, resource, &changed) < 0)
        return error_wrap(run, NO_POS, "%s", resource_label(run, resource));
    resource_set(run, resource, changed.name, changed.value, changed.pos);
    return 0;
}

/* Whether a generated resource of this type goes to the agent's own code, and not to a module's. */
static int serve_is_built_in(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                             const Value *arguments, Value *ret_value)
{
    const Step *step = ((const TypeCall *)request->context)->step;
    const ResourceType *type;
    TRY(module_type_of_generated(run, step->host, step->resource, arguments[0].string, &type));
    *ret_value = value_boolean(!module_type_is(type));
    return 0;
}

static int serve_finish_later(UNUSED Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                              UNUSED const Value *arguments, UNUSED Value *ret_value)
{
    ((const TypeCall *)request->context)->step->needs_finish = true;
    return 0;
}

static int serve_stop_run(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                          UNUSED const Value *arguments, UNUSED Value *ret_value)
{
    const Step *step = ((const TypeCall *)request->context)->step;
    log_notice(run, "%s: Stopping the run, so the remaining steps are left out", step->path);
    step->host->is_stopped = true;
    return 0;
}

const RubyService module_catalog_services[] = {
    {"catalog_find", "ss", serve_find},
    {"catalog_titles", "s", serve_titles},
    {"catalog_since", "i", serve_since},
    {"catalog_set", "sss*", serve_set},
    {"is_built_in", "s", serve_is_built_in},
    {"finish_later", "", serve_finish_later},
    {"stop_run", "", serve_stop_run},
    {"catalog_bundle", "s", serve_bundle},
    {0},
};
