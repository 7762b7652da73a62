#include "cli/exit_status.h"

bool apply_exit_is_detailed(const Args *args)
{
    return args_flag(args, "detailed-exitcodes") || args_flag(args, "test");
}

int apply_exit_status(const Args *args, const Outcome *outcome)
{
    const size_t *counts = outcome->counts;
    bool detailed = apply_exit_is_detailed(args);
    if (outcome->error && !(detailed && outcome->started))
        return EXIT_FAILED;
    if (!outcome->error && args_flag(args, "fail-on-change") &&
        counts[STEP_CHANGED] + counts[STEP_WOULD_CHANGE])
        return EXIT_DIFFERENT;
    if (!detailed)
        return EXIT_OK;
    return (counts[STEP_CHANGED] ? OUTCOME_BIT_CHANGED : 0) | (outcome->error ? OUTCOME_BIT_FAILED : 0);
}
