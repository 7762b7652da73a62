/* Takes the steps in order: skips what depends on a failure, and passes refreshes on. */
#pragma once

#include "apply/outcome.h"
#include "apply/walk_terms.h"

/* Fills in the outcome's steps, in the order in which they were taken, its counts, and its error if a step
 * failed. It fails only if it cannot begin. */
int walk_agenda(Run *run, Agenda *agenda, WalkTerms terms, Outcome *outcome);
