/* The manifest parser: any text gives a tree, or an error with a place that can be shown. */
#include "lang/parser.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"fuzz.pp", {(const char *)data, size}};
    Manifest manifest;
    if (parse_manifest(&run, &source, &manifest) == 0)
        return 0;
    if (!run.error || error_pos(run.error).source != &source)
        abort();
    error_render(&run, run.error);
    return 0;
}
