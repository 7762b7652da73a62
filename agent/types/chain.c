#include "types/chain.h"

static bool are_chained(const Resource *a, const Resource *b)
{
    return a != b && a->from_yaml && b->from_yaml && a->containers.count && b->containers.count &&
           a->containers.items[0] == b->containers.items[0];
}

bool chain_follows_any(const Members *earlier, const Step *step)
{
    FOR_EACH (other, earlier)
        if (are_chained((*other)->resource, step->resource))
            return true;
    return false;
}
