/* What a walk owes to files that a rollback has restored just before it. */
#pragma once

#include "apply/outcome.h"
#include "apply/turn.h"

/* Steps are known by their paths (Step.path), masked. So `run` must know the secrets of the walk's site, and
 * no others. */
typedef struct Aftermath {
    StrList restored; /* Their files were restored, so they count as changed. */
    StrList due;      /* Refreshed too, whatever they subscribe to by now. */
    StrList mended;   /* If refreshed, these are applied too: services that a refresh may have left down. */
} Aftermath;

bool aftermath_lists(Run *run, const StrList *paths, const Step *step);
/* In a walk that applies, before the step acts: makes it refresh, or pass a refresh on. */
int aftermath_prepare_turn(Run *run, const Aftermath *aftermath, Turn *turn);
/* Takes out the steps that this walk had, so that the next does not refresh for them again. What is left is
 * in the memory of `owner`. */
void aftermath_strike_off(Run *owner, Run *run, Aftermath *aftermath, const Outcome *outcome);
