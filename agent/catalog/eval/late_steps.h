/* What the finished catalog says of a step that has late values. */
#pragma once

#include "catalog/eval/compiler.h"

/* Gives a plain resource the conditions of the defined resources around it, and its `uses`. It then requires
 * the steps that register those. */
int late_steps_finish(Run *run, Compiler *compiler, Resource *resource);
