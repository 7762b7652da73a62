/* The system calls that the messenger needs beyond those of any confined child. */
#pragma once

#include "ipc/confine.h"

ConfineRules allow_messaging_calls;
