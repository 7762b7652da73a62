/* For asking again and again, ever more slowly, until a time is up. */
#pragma once

#include "base/macro.h"

typedef struct Patience {
    int64_t deadline_ms, pause_ms;
} Patience;

Patience patience_begin(int64_t limit_ms);
/* Sleeps a little, or gives false if the time is up. */
bool patience_pause(Patience *patience);
