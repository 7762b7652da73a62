/* The processes below this one. */
#pragma once

#include "base/macro.h"

/* Sends the signal to every descendant that /proc shows. All must be in sessions that descendants made. */
void tree_signal(int signal_number);
