#include "types/type.h"

static const ParamSpec anchor_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "A name for relationships to refer to."},
};

static int anchor_refresh(UNUSED Run *run, Step *step)
{
    step->refresh_was_idle = true;
    return 1;
}

static const ResourceType anchor_type = {
    .schema = {.name = "anchor",
               .help =
                   "A point to order other resources around. It changes nothing, and passes on a refresh.",
               .params = anchor_params,
               .n_params = COUNT_OF(anchor_params)},
    .refresh = anchor_refresh,
};
REGISTER(types, anchor_type);
