/* Any table can be searched, and a holder lies on the way to its path. */
#include "base/path.h"
#include "types/mount/options.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    MountTable table = mountinfo_parse(&run, (Str){(const char *)data, size});
    if (table.count == 0)
        return 0;
    const LiveMount *last = &table.items[table.count - 1];
    const LiveMount *holder = mountinfo_holder(&table, last->point, NULL);
    if (holder && !path_is_within(last->point, holder->point))
        abort();
    FlagWish wish = options_flags(&run, last->own_options);
    if ((wish.on & wish.off) || !(live_flags(&run, last) & FLAGS_ATIME_MODE))
        abort();
    options_value(&run, last->shared_options, "lowerdir");
    options_reach_file_system(&run, last->shared_options);
    return 0;
}
