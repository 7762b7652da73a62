/* Config uuids. */
#pragma once

#include "base/run.h"

/* A random UUID whose first bit is clear: sysinv reads that bit as "reboot required". */
const char *uuid_make_config(Run *run);
