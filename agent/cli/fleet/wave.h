/* Sends a request to some of its hosts, and waits for their answers. */
#pragma once

#include "cli/fleet/rollout.h"

/* A host that is up accepts a request within this time. */
#define WAVE_BRIEF_WAIT_MS 10000
/* A request that nobody wants after the wait lives this much longer, for a host whose clock is ahead. */
#define WAVE_CLOCK_GRACE_MS ((int64_t)5 * 60 * 1000)

typedef struct Wave {
    RolloutHost *first, *end;
} Wave;

/* From here on SIGINT and SIGTERM end the waiting, and not the program. */
void wave_catch_interrupts(void);
bool wave_is_interrupted(void);

/* Returns when all have ended, the time is up, or the operator interrupts. */
int wave_run(Run *run, Rollout *rollout, Wave wave);
/* Ends the host if its machine key cannot be believed. */
void wave_end_if_in_doubt(Run *run, RolloutHost *host);
/* The result of a host whose wave has run, and that has not ended. */
Result wave_judge_silence(Run *run, const Rollout *rollout, const RolloutHost *host);
/* For a request whose answer matters only while it is waited for. */
int64_t wave_short_lifetime(const Rollout *rollout);
/* Sends a cancel that every host heeds and none answers, and waits until the broker has it. */
int wave_cancel_everywhere(Run *run, const Rollout *rollout, const StrList *subjects);
/* Signs and sends an ordinary request. It takes the reference to `addressees`. See view_publish. */
int wave_publish(Run *run, const Rollout *rollout, json_t *addressees, const char **ret_digest);
