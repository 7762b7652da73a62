#include "catalog/bundle.h"

typedef struct Bundle {
    Reference handle; /* Its type's address marks it. */
    const Array *references;
} Bundle;

/* An array that is some resources' relationship. */
typedef struct SharedArray {
    size_t count, n_users;
    Value bundle; /* Or undef. */
} SharedArray;

/* helper/agent/bundles.rb knows it too. */
static const char bundle_mark[] = "Bundle of references";

Value bundle_new(Run *run, const Array *references)
{
    Bundle *bundle = NEW(run, Bundle);

    *bundle = (Bundle){.handle = {.type = str_from(bundle_mark), .title = STR("")}, .references = references};
    return (Value){.kind = VALUE_REFERENCE, .reference = &bundle->handle};
}

const Array *bundle_contents(Value value)
{
    bool is_one = value.kind == VALUE_REFERENCE && value.reference->type.ptr == bundle_mark;
    return is_one ? ((const Bundle *)value.reference)->references : NULL;
}

bool bundle_is_in(Value value)
{
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            if (bundle_contents(*item))
                return true;
    return false;
}

Value bundle_unfold(Run *run, Value value)
{
    if (!bundle_is_in(value))
        return value;

    Array *unfolded = NEW(run, Array);
    FOR_EACH (item, value.array) {
        Array alone = {.items = item, .count = 1};
        FOR_EACH (reference, bundle_contents(*item) ?: &alone)
            vec_push(run, unfolded, *reference);
    }
    return value_array(unfolded);
}

bool bundle_resolve(Run *run, const Catalog *catalog, const Array *references, ResourceList *ret_resources)
{
    *ret_resources = (ResourceList){0};
    FOR_EACH (item, references) {
        Reference name;
        if (item->kind == VALUE_REFERENCE)
            name = *item->reference;
        else if (item->kind != VALUE_STRING ||
                 !catalog_split_reference(item->string, &name.type, &name.title))
            return false;
        Resource *resource = catalog_find(run, catalog, name.type, name.title);
        if (!resource)
            return false;
        vec_push(run, ret_resources, resource);
    }
    return true;
}

/* The first few that have the array keep it. So does each, if there is something to say of one of its items.
 */
static void bundle_if_shared(Run *run, const Catalog *catalog, Map *seen, Attribute *attribute)
{
    const Array *array = attribute->value.array;
    Str key = map_address_key(run, array->items);
    SharedArray *shared = map_get(seen, key);

    if (!shared) {
        shared = NEW(run, SharedArray);
        shared->count = array->count;
        map_set(run, seen, key, shared);
    }
    if (shared->count != array->count)
        return;
    if (++shared->n_users == BUNDLE_FROM) {
        const Array *references = value_flatten(run, attribute->value);
        if (references->count >= BUNDLE_FROM && bundle_resolve(run, catalog, references, &(ResourceList){0}))
            shared->bundle = bundle_new(run, references);
    }
    if (shared->bundle.kind != VALUE_UNDEF)
        attribute->value = value_array(value_flatten(run, shared->bundle));
}

void bundle_shared_arrays(Run *run, const Catalog *catalog)
{
    Map seen = {0};

    FOR_EACH (resource, &catalog->resources) {
        for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++) {
            Attribute *attribute =
                (Attribute *)resource_attribute(*resource, relationship_kinds[kind].attribute);
            if (attribute && attribute->value.kind == VALUE_ARRAY)
                bundle_if_shared(run, catalog, &seen, attribute);
        }
    }
}
