/* Augeas, which is loaded at first use: linking it and libxml2 would slow every start. */
#pragma once

#include "base/run.h"

#include <augeas.h>

/* clang-format off */
#define LIBAUGEAS_FUNCTIONS(X) \
    X(init) X(close) X(error) X(error_message) X(error_minor_message) X(error_details) \
    X(get) X(label) X(match) X(span) X(escape_name) \
    X(set) X(setm) X(rm) X(insert) X(mv) X(rename) X(defvar) X(defnode) \
    X(text_store) X(text_retrieve)
/* clang-format on */

/* `get` is aug_get, and so on. Those that read or write the host's files are left out on purpose. */
typedef struct LibAugeas {
#define MEMBER(name) __typeof__(aug_##name) *(name);
    LIBAUGEAS_FUNCTIONS(MEMBER)
#undef MEMBER
} LibAugeas;

/* As shared_library_load. */
int libaugeas_load(Run *run, const LibAugeas **ret_library);
