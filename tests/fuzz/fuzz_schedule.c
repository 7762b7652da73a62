/* A schedule's ranges and weekdays are accepted or refused with a cause, and one that is accepted can be
 * matched. */
#include "types/generate.h"
#include "types/registry.h"
#include "types/schedule.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is a range, a newline and a weekday. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Hash settings = {0};
    hash_set_text(&run, &settings, "ignoreschedules", value_boolean(false));
    Host host = {.site = &(Site){.conf.values = &settings}, .catalog = &(Catalog){0}};
    const ResourceType *type;
    if (types_find(&run, host.site, STR("schedule"), &type) != 1)
        abort();

    Str range = {(const char *)data, size}, weekday;
    Resource *schedule = generate_resource(&run, type, STR("own"), &(Resource){0});
    if (str_cut(range, STR("\n"), &range, &weekday))
        resource_set(&run, schedule, STR("weekday"), value_string(weekday), NO_POS);
    resource_set(&run, schedule, STR("range"), value_string(range), NO_POS);
    resource_set(&run, schedule, STR("schedule"), value_text("own"), NO_POS);
    if (catalog_add(&run, host.catalog, schedule) < 0)
        abort();

    bool is_valid = type->validate(&run, &host, schedule) == 0;
    if (!is_valid && !error_take(&run))
        abort();
    if (is_valid != (schedule_prepare(&run, &host, schedule) == 0))
        abort();
    if (is_valid)
        schedule_leaves_out(&run, &host, schedule);
    return 0;
}
