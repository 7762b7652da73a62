/* Makes the changes of one package step, or of several at once. */
#pragma once

#include "types/type.h"

/* The steps are planned, and have one provider and options that agree. Of several, those that cannot be
 * carried out are left as they are. After a failure it goes on with the rest. */
int transaction_apply(Run *run, const StepList *steps);
