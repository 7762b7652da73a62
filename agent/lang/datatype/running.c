#include "lang/datatype/running.h"

#include "lang/datatype/model.h"

static bool part_fits(Run *run, const DataType *type, size_t part, Value value)
{
    int fits = datatype_is_instance(run, type_part(type, part), value);
    if (fits < 0)
        error_take(run);
    return fits > 0;
}

static bool entry_fits(Run *run, const DataType *type, HashEntry entry)
{
    return part_fits(run, type, 0, entry.key) && part_fits(run, type, 1, entry.value);
}

bool running_check_passes(Run *run, RunningCheck *check, const DataType *type, Value value)
{
    type = type_resolve(type);
    bool is_array = type->kind == TYPE_ARRAY && value.kind == VALUE_ARRAY;
    if (type->parts.count == 0 || (!is_array && (type->kind != TYPE_HASH || value.kind != VALUE_HASH)))
        return false;

    const void *items = is_array ? (const void *)value.array->items : value.hash->items;
    size_t count = is_array ? value.array->count : value.hash->count;
    if (!check->type || check->items != items || !datatype_equal(check->type, type))
        *check = (RunningCheck){.type = type, .items = items};
    for (; check->count < count; check->count++)
        if (is_array ? !part_fits(run, type, 0, value.array->items[check->count])
                     : !entry_fits(run, type, value.hash->items[check->count]))
            return false;
    return range_covers(type_sizes(type), range_of_size(count));
}

void running_check_replace(Run *run, RunningCheck *check, const Hash *entries)
{
    FOR_EACH (entry, entries)
        if (check->type && !entry_fits(run, check->type, *entry))
            *check = (RunningCheck){0};
}
