/* One transaction for steps that follow each other with no relationship, if their type offers that. */
#pragma once

#include "apply/turn.h"

/* Plans the steps, which are all of one type, and has two or more that differ applied together. Each must
 * still take its turn, which makes what is left. Gives the error of the transaction, or NULL. */
const Error *together_act(Run *run, const TurnList *turns);
