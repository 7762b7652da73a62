/* Reading a run's timings. What is read must lie within the run, and be the same once stored again. */
#include "state/requests/timings_format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Timings timings, again;
    if (timings_decode(&run, (Str){(const char *)data, size}, &timings) < 0)
        return 0;
    FOR_EACH (span, &timings.spans)
        if (span->kind >= SPAN_KIND_COUNT || span->phase >= PHASE_COUNT ||
            span->start + span->duration > timings.duration)
            abort();
    Str bytes = timings_encode(&run, &timings);
    if (timings_decode(&run, bytes, &again) < 0 || !str_equal(bytes, timings_encode(&run, &again)))
        abort();
    return 0;
}
