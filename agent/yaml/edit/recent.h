/* The two outlines that were last asked for. Hundreds of steps and claims may each ask for one file's, and an
 * edit's result is the next one's text, so this spares all but one reading of each text. */
#pragma once

#include "yaml/edit/outline.h"

/* As outline_read. Its parts last until the next call, unless that call has the outline as `in_use`, which
 * may be NULL. */
int recent_outline(Run *run, const Source *source, DataFormat format, Str file, const Outline *in_use,
                   Outline *ret_outline);
