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

bool clock_read_duration(Str text, int64_t *ret_ms)
{
    static const struct {
        const char *suffix;
        int64_t seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        Str suffix = str_from(units[i].suffix);
        int64_t count, ms;
        if (str_ends_with(text, suffix) &&
            str_to_int(str_slice(text, 0, text.len - suffix.len), 10, &count) && count >= 0 &&
            !__builtin_mul_overflow(count, units[i].seconds * 1000, &ms)) {
            *ret_ms = ms;
            return true;
        }
    }
    return false;
}
