#include "types/generate.h"

Map *host_table(Run *run, Host *host, Str name)
{
    Map *table = map_get(&host->caches, name);
    if (!table) {
        table = NEW(run, Map);
        map_set(run, &host->caches, name, table);
    }
    return table;
}

Resource *generate_resource(Run *run, const ResourceType *type, Str title, const Resource *generator)
{
    Resource *resource = NEW(run, Resource);
    *resource = (Resource){.type = catalog_type_name(run, str_from(type->schema.name)),
                           .title = title,
                           .schema = &type->schema,
                           .pos = generator->pos};
    return resource;
}
