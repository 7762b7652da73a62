#include "types/service/patience.h"

#include "base/clock.h"
#include "base/span.h"

#include <poll.h>

#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 250

Patience patience_begin(int64_t limit_ms)
{
    return (Patience){.deadline_ms = clock_monotonic_ms() + limit_ms, .pause_ms = FIRST_PAUSE_MS};
}

bool patience_pause(Patience *patience)
{
    int64_t left_ms = patience->deadline_ms - clock_monotonic_ms();
    if (left_ms <= 0)
        return false;
    SPAN(.kind = SPAN_WAIT, .name = STR("a service"));
    poll(NULL, 0, (int)MIN_OF(left_ms, patience->pause_ms));
    patience->pause_ms = MIN_OF(2 * patience->pause_ms, LONGEST_PAUSE_MS);
    return true;
}
