/* The steps of one YAML class are chained: in a transaction too, those after one that fails are left out. */
#pragma once

#include "types/type.h"

/* Steps of one transaction. */
typedef VEC(const Step *) Members;

/* Whether the step is left out if these are. */
bool chain_follows_any(const Members *earlier, const Step *step);
