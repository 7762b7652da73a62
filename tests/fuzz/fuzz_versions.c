/* Versions and ranges, one on each side of the first line break. A version equals itself, and two of gems
 * have one order. */
#include "types/package/versions.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const VersionScheme *const schemes[] = {&gem_versions, &python_versions, &rpm_versions};
    AUTO_RUN Run run = {0};
    Str a, b;
    str_cut((Str){(const char *)data, size}, STR("\n"), &a, &b);
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (schemes[i]->compare(&run, a, a) != 0)
            abort();
        version_is_within(&run, schemes[i], str_c(&run, a), str_c(&run, b));
    }
    if ((gem_versions.compare(&run, a, b) < 0) != (gem_versions.compare(&run, b, a) > 0))
        abort();
    return 0;
}
