#include "types/chain.h"

#include "catalog/shared.h"

/* A shared step joins the chains of its classes. One that is left out without need still has its own turn. */
static bool are_chained(const Resource *a, const Resource *b)
{
    if (a == b || !a->from_yaml || !b->from_yaml || !a->containers.count || !b->containers.count)
        return false;
    const Resource *one = a->containers.items[0], *other = b->containers.items[0];
    return one == other || (shared_is_among_steps(one) && shared_is_among_steps(other));
}

bool chain_follows_any(const Members *earlier, const Step *step)
{
    FOR_EACH (other, earlier)
        if (are_chained((*other)->resource, step->resource))
            return true;
    return false;
}
