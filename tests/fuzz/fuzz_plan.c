/* A plan's file, and the packed plan in it. What is read packs to what reads the same, and equals itself. */
#include "apply/plan/document.h"
#include "apply/plan/moves.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str bytes = {(const char *)data, size};
    json_t *document;
    if (plan_document_parse(&run, bytes, PLAN_OF_HOST, &document) < 0)
        error_take(&run);

    Plan *plan, *again;
    if (plan_unpack(&run, bytes, &plan) < 0)
        return 0;
    Str packed = plan_pack(&run, plan);
    if (plan_unpack(&run, packed, &again) < 0 || !str_equal(packed, plan_pack(&run, again)) ||
        moves_find(&run, plan, again, EXTENT_WHOLE).count)
        abort();
    moves_find(&run, plan, plan_new(&run), EXTENT_WHOLE);
    moves_find(&run, plan_new(&run), plan, EXTENT_WHOLE);
    return 0;
}
