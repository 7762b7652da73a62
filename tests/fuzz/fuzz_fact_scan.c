/* Any text may define some fact. */
#include "ruby/fact_scan.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    FactScan scan = fact_scan(&run, (Str){(const char *)data, size});
    if (!fact_scan_may_define(&scan, scan.names.count > 0 ? scan.names.items[0] : scan.prefixes.items[0]))
        abort();
    return 0;
}
