/* libconfig drops the rest of a file after an unclosed comment or string, wraps large numbers, reads 0644 as
 * decimal, and exits the process on some uses of @include. This looks at the text before it does. */
#pragma once

#include "base/run.h"

#define CONFIG_DEPTH_MAX 16

/* Refuses what libconfig would misread, and gives the text in the form that it takes: with no byte order
 * mark or trailing commas, and with plain line ends. Lines keep their numbers. */
int screen_config_text(Run *run, const Source *source, const char **ret_text);
