/* What a module's type and providers may ask of the agent. */
#pragma once

#include "ruby/request.h"
#include "types/text_edit.h"

/* The context of a request. */
typedef struct TypeCall {
    Step *step;      /* Before the first change, one made for the request. */
    bool may_write;  /* Only `apply` and `refresh` may. */
    TextEdit *known; /* The file that the request last read, while that is current. */
} TypeCall;

extern const RubyService module_catalog_services[];
extern const RubyService module_file_services[];
