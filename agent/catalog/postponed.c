#include "catalog/postponed.h"

#include "catalog/eval/deferred.h"
#include "catalog/named.h"

int postponed_call(Run *run, const Catalog *catalog, Resource *resource)
{
    FOR_EACH (attribute, &resource->postponed) {
        Value value;
        if (deferred_resolve(run, catalog->compiler, attribute->value, attribute->pos, &value) < 0)
            return error_wrap(run, attribute->pos, "%.*s", STR_ARG(attribute->name));
        if (value.kind == VALUE_UNDEF)
            continue;
        /* What is made of a secret is one. */
        if (value_holds_sensitive(attribute->value) && !value_holds_sensitive(value))
            value = value_sensitive(run, value);
        resource_set(run, resource, attribute->name, value, attribute->pos);
    }
    return 0;
}

Value postponed_as_declared(const Resource *resource, Str name)
{
    FOR_EACH (attribute, &resource->postponed)
        if (str_equal(attribute->name, name))
            return attribute->value;
    const Attribute *attribute = named_find(&resource->attributes, &resource->attribute_index, name);
    return attribute ? attribute->value : UNDEF;
}

int postponed_refuse(Run *run, SourcePos pos, const char *name)
{
    return error_unsupported(run, pos,
                             "'%s' must be known before the first step, so a Deferred in it needs the "
                             "setting 'preprocess_deferred = true'",
                             name);
}
