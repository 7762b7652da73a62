#include "types/module/module_type.h"
#include "types/present/finders.h"

int present_by_module(Run *run, Step *step, PresentList *found)
{
    const Resource *resource = step->resource;
    Hash *given = NEW(run, Hash);
    FOR_EACH (attribute, &resource->attributes)
        hash_set(run, given, value_string(attribute->name), attribute->value);
    RubyRequest request = {.name = "present",
                           .arguments = TUPLE(run, value_text(resource->schema->name),
                                              resource->title.len ? value_string(resource->title) : UNDEF,
                                              value_hash(given))};
    Value answer;
    TRY(module_type_ask(run, step->host, resource_type(resource), request, &answer));
    TRY(ruby_expect_rows(run, answer, "sh"));
    FOR_EACH (row, answer.array)
        vec_push(run, found,
                 (Present){.title = row->array->items[0].string,
                           .attributes = *hash_copy(run, row->array->items[1].hash)});
    return 0;
}
