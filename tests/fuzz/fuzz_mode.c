/* Modes. One that is accepted gives permission bits only, and an octal one does not depend on the file. */
#include "sys/mode.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    if (mode_check(&run, text) < 0)
        return 0;
    mode_t from_none = mode_apply(text, 0, false), from_all = mode_apply(text, MODE_BITS, false);
    if (((from_none | from_all | mode_apply(text, 0750, true)) & ~MODE_BITS) ||
        (mode_is_octal(text) && from_none != from_all))
        abort();
    return 0;
}
