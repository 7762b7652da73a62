/* What a walk notes of the steps that register a value, and of those that use one. */
#pragma once

#include "apply/visit.h"

/* Once such a step is judged. Any other is passed over. */
void registering_conclude(Walk *walk, const Visit *visit);
/* After the last look: a step that it has failed is not in place with its value. */
void registering_take_back(Walk *walk);
