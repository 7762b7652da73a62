/* The two stored forms of an origin: the text of format 1, and the packed bytes. Neither may lose
 * anything. */
#include "request/origin.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_packing(Run *run, Origin origin)
{
    Str packed = origin_pack(run, origin);
    Origin again = origin_unpack(run, packed);
    if (!origin_is_same(run, origin, again) || !str_equal(packed, origin_pack(run, again)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str bytes = {(const char *)data, size}, text = str_from(str_c(&run, bytes));
    Origin origin = origin_from_format_1(&run, text);
    if (!str_is(text, origin_text(&run, origin)))
        abort();
    check_packing(&run, origin);
    check_packing(&run, origin_unpack(&run, bytes));
    return 0;
}
