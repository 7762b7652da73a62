/* The EPP parser. Text with no tag in it is one piece of output. */
#include "lang/parser.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"fuzz.epp", {(const char *)data, size}};
    Template template;
    if (parse_template(&run, &source, &template) < 0)
        error_render(&run, run.error);
    else if (!str_contains(source.text, STR("<%")) && template.body->items.count > 1)
        abort();
    return 0;
}
