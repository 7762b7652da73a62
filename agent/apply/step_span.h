/* The span (base/span.h) of work for one step. */
#pragma once

#include "base/span.h"
#include "catalog/catalog.h"

/* `part` is a literal, and empty for the step's turn. What an exec starts is the site's choice. */
#define SPAN_OF_STEP(resource, part)                                                                         \
    SPAN(.kind = SPAN_STEP, .type = (resource)->type, .name = (resource)->title, .detail = STR(part),        \
         .class = (resource_class(resource) ?: (resource))->title, .pos = (resource)->pos,                   \
         .runs_commands = str_is((resource)->type, "Exec"))
