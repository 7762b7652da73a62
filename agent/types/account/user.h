#pragma once

#include "types/type.h"

/* Whether the `user` resource makes its account, should that be missing. */
bool user_is_created(Run *run, const Resource *user);
