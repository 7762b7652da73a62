#include "base/run.h"

#include <sys/resource.h>

/* The most stack that recursion may use, however much the system allows. */
#define STACK_USE_MAX (6 * MIB)

typedef struct Deferred {
    void (*function)(void *);
    void *data;
    struct Deferred *earlier;
} Deferred;

void run_defer(Run *run, void (*function)(void *), void *data)
{
    Deferred *deferred = NEW(run, Deferred);
    *deferred = (Deferred){function, data, run->deferred};
    run->deferred = deferred;
}

void run_done(Run *run)
{
    while (run->deferred) {
        Deferred *deferred = run->deferred;
        run->deferred = deferred->earlier;
        deferred->function(deferred->data);
    }
    arena_done(&run->arena);
    *run = (Run){0};
}

int run_check_stack(Run *run, SourcePos pos)
{
    static uintptr_t top;
    static size_t allowed;
    if (!allowed) {
        struct rlimit limit;
        allowed = STACK_USE_MAX;
        if (getrlimit(RLIMIT_STACK, &limit) == 0)
            allowed = MIN_OF(allowed, limit.rlim_cur / 4 * 3);
    }
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    top = MAX_OF(top, here);
    if (top - here > allowed)
        return error_set(run, pos, "nesting or recursion is too deep");
    return 0;
}
