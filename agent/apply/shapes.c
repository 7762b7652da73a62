#include "apply/shapes.h"

#include "catalog/shared.h"
#include "lang/value_json.h"
#include "request/names.h"
#include "sys/content.h"

typedef struct Class {
    ResourceList steps;
    StrList includes;
    const char *digest; /* Once it was asked for. */
} Class;

const char *shapes_class_name(Run *run, const Resource *resource)
{
    const Resource *class = resource_class(resource);
    return class ? str_c(run, name_of_class(run, class->title)) : NAME_OF_MAIN_CLASS;
}

Shapes shapes_of(Run *run, Catalog *catalog)
{
    Shapes shapes = {.host = NEW(run, Host)};
    shapes.host->catalog = catalog;
    const Resource *last = NULL;
    Class *class = NULL;
    /* A class has one shape, whichever others share its steps in this run. */
    ResourceList declared = {0};
    FOR_EACH (each, &catalog->resources) {
        ResourceList declarations = shared_declarations(each);
        FOR_EACH (declaration, &declarations)
            vec_push(run, &declared, *declaration);
    }
    FOR_EACH (each, &declared) {
        Resource *resource = *each;
        /* Neighbours are mostly of one class. */
        if (!class || resource_class(resource) != last) {
            last = resource_class(resource);
            Str name = str_from(shapes_class_name(run, resource));
            if (!shapes_has(&shapes, name))
                map_set(run, &shapes.classes, name, NEW(run, Class));
            class = map_get(&shapes.classes, name);
        }
        if (resource->kind == RESOURCE_PLAIN)
            vec_push(run, &class->steps, resource);
        FOR_EACH (included, &resource->includes)
            vec_push(run, &class->includes, str_from(shapes_class_name(run, *included)));
    }
    return shapes;
}

bool shapes_has(const Shapes *shapes, Str name)
{
    return map_has(&shapes->classes, name);
}

/* Relationships come and go with the other classes of a run. */
static bool is_relationship(Str attribute)
{
    for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++)
        if (str_is(attribute, relationship_kinds[kind].attribute))
            return true;
    return false;
}

static void add_attribute(Run *run, json_t *attributes, const Attribute *attribute)
{
    json_t *value;
    if (is_relationship(attribute->name))
        return;
    /* What cannot be written out cannot be compared, and so is like nothing. */
    if (value_to_json(run, attribute->value, JSON_STYLE_RICH, &value) < 0)
        value = json_string(name_make_config_uuid(run));
    json_object_set_new(attributes, str_c(run, attribute->name), value);
}

/* `step` counts towards `whole`, which may be itself. No pair comes twice, so none cancels another. */
static void add_step(Digest *sum, const Resource *step, const Resource *whole)
{
    AUTO_RUN Run scratch = {0};
    json_auto_t *attributes = json_object();
    FOR_EACH (attribute, &step->attributes)
        add_attribute(&scratch, attributes, attribute);
    /* As declared, so that the shape is the same before and after the step's turn. */
    FOR_EACH (attribute, &step->postponed)
        add_attribute(&scratch, attributes, attribute);
    if (step->condition.value.kind != VALUE_UNDEF)
        add_attribute(&scratch, attributes, &step->condition);
    Digest digest = digest_of_text(
        str_format(&scratch, "%s %s %s", resource_label(&scratch, whole), resource_label(&scratch, step),
                   json_to_str(&scratch, attributes, JSON_COMPACT | JSON_SORT_KEYS).ptr));
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        sum->bytes[i] ^= digest.bytes[i];
}

void shapes_add_step(Run *run, const Shapes *shapes, const Resource *step, Digest *sum)
{
    const ResourceType *type = resource_type(step);
    add_step(sum, step, step);
    ResourceList others =
        type->contributors ? type->contributors(run, shapes->host, step) : (ResourceList){0};
    FOR_EACH (other, &others)
        add_step(sum, *other, step);
}

const char *shapes_digest(Run *run, const Shapes *shapes, Str name)
{
    Class *class = map_get(&shapes->classes, name);
    if (!class || class->digest)
        return class ? class->digest : NULL;

    Digest all = {0};
    FOR_EACH (step, &class->steps)
        shapes_add_step(run, shapes, *step, &all);
    return class->digest = digest_text(run, &all);
}

StrList *shapes_closure(Run *run, const Shapes *shapes, Str name)
{
    StrList *names = NEW(run, StrList);
    Map seen = {0};
    map_set(run, &seen, name, names);
    for (size_t i = 0; i < seen.count; i++) {
        vec_push(run, names, seen.items[i].key);
        const Class *class = map_get(&shapes->classes, seen.items[i].key);
        for (size_t j = 0; class && j < class->includes.count; j++)
            map_set(run, &seen, class->includes.items[j], names);
    }
    return names;
}
