/* An entry reads back as it was written. */
#include "types/mount/fstab.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    FstabEntry entry, again;
    if (!fstab_parse(&run, (Str){(const char *)data, size}, &entry))
        return 0;
    if (!fstab_parse(&run, fstab_format(&run, &entry), &again))
        abort();
    for (size_t field = 0; field < FSTAB_FIELDS; field++)
        if (entry.fields[field].len && !str_equal(entry.fields[field], again.fields[field]))
            abort();
    return 0;
}
