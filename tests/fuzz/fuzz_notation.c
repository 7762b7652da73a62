/* The text of a SemVer, a SemVerRange or a URI, and on a second line something to match or add. What a
 * version or a URI prints must read back as an equal value. */
#include "lang/semver.h"
#include "lang/uri.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text, other;
    Value value, again;

    str_cut((Str){(const char *)data, size}, STR("\n"), &text, &other);
    if (semver_parse(&run, text, &value) == 0 &&
        (semver_parse(&run, value.notation->text, &again) < 0 || !value_identical(value, again)))
        abort();
    if (semver_range_parse(&run, text, &value) == 0) {
        semver_range_includes(&run, value, value_string(other));
        if (!semver_ranges_cover(&run, &(Array){&value, 1}, &(Array){&value, 1}))
            abort();
    }
    if (uri_parse(&run, text, &value) == 0) {
        uri_pattern(&run, value);
        if (uri_parse(&run, value.notation->text, &again) < 0 || !value_identical(value, again))
            abort();
        uri_resolve(&run, value, value_string(other), &again);
    }
    return 0;
}
