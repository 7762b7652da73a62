/* Gives the steps that a walk has tried their verdicts: logs them, counts them, and strikes off their
 * refreshes. */
#pragma once

#include "apply/visit.h"

/* Works out the visit's blocker and events, from the vertices before it. */
void judge_gather(const Walk *walk, Visit *visit);
/* Lands the batch, and judges all that is unjudged. */
void judge_batch(Walk *walk);
/* Takes the last look, after which a step that was undone has failed. */
void judge_at_end(Walk *walk);
