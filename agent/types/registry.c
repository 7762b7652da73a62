#include "types/registry.h"
#include "types/module/module_type.h"
#include "types/module/providers.h"
#include "types/refused.h"

#include <stdlib.h>
#include <string.h>

DECLARE_REGISTRY(types);

static int compare_types(const void *a, const void *b)
{
    return strcmp((*(const ResourceType *const *)a)->schema.name,
                  (*(const ResourceType *const *)b)->schema.name);
}

ResourceTypeList types_built_in(Run *run)
{
    ResourceTypeList types = {0};
    for (const void *const *entry = types_first; entry != types_end; entry++)
        vec_push(run, &types, *entry);
    if (types.count)
        qsort(types.items, types.count, sizeof *types.items, compare_types);
    return types;
}

int types_find(Run *run, Site *site, Str name, const ResourceType **ret_type)
{
    for (const void *const *entry = types_first; entry != types_end; entry++) {
        const ResourceType *type = *entry;
        if (!str_is(name, type->schema.name))
            continue;
        int of_module = type->schema.yields ? module_type_find(run, site, name, ret_type) : 0;
        if (of_module == 0)
            *ret_type = type;
        return of_module < 0 ? -1 : 1;
    }
    int found = module_type_find(run, site, name, ret_type);
    return found == 0 ? refused_type_find(run, name, ret_type) : found;
}

static int find_schema(Run *run, Site *site, Str name, const TypeSchema **ret_schema)
{
    const ResourceType *type;
    int found = types_find(run, site, name, &type);
    if (found > 0)
        *ret_schema = &type->schema;
    return found;
}

static int module_has_attribute(Run *run, Site *site, const TypeSchema *schema, Str name)
{
    const ResourceType *type;
    int found = module_type_find(run, site, str_from(schema->name), &type);
    if (found == 0)
        found = module_provider_type(run, site, (const ResourceType *)schema, &type);
    return found <= 0 ? found : schema_param(&type->schema, name) != NULL;
}

void types_offer(Run *run, CompileInput *input)
{
    input->find_type = find_schema;
    input->module_has_attribute = module_has_attribute;
    ResourceTypeList types = types_built_in(run);
    FOR_EACH (type, &types)
        vec_push(run, &input->type_names, str_from((*type)->schema.name));
}
