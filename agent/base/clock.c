#include "base/clock.h"

#include <inttypes.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_monotonic_ms(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

const char *clock_text(Run *run, int64_t wall_ms)
{
    time_t seconds = (time_t)(wall_ms / 1000);
    struct tm parts;
    char text[40];
    size_t len = gmtime_r(&seconds, &parts) ? strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts) : 0;
    return str_c(run, (Str){text, len});
}

const char *clock_duration_text(Run *run, int64_t ms)
{
    int64_t seconds = ms / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (seconds == 0)
        return text_format(run, "%" PRId64 " ms", ms);
    if (minutes == 0)
        return text_format(run, "%.1f s", (double)ms / 1000);
    if (hours == 0)
        return text_format(run, "%" PRId64 " min %" PRId64 " s", minutes, seconds % 60);
    return text_format(run, "%" PRId64 " h %" PRId64 " min", hours, minutes % 60);
}
