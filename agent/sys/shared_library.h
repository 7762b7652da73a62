/* Loading a library at first use, for those that few runs need: linking them would slow every start. */
#pragma once

#include "base/run.h"

typedef struct LibraryFunction {
    const char *symbol;
    void *pointer; /* The address of the function pointer that is to be set. */
} LibraryFunction;

typedef struct SharedLibrary {
    const char *title;   /* For messages. */
    const char *file;    /* As dlopen takes it. */
    const char *package; /* What to install if it is missing, or NULL. */
    const LibraryFunction *functions;
    size_t n_functions;
    bool is_loaded;
} SharedLibrary;

/* It stays for the life of the process. After a failure the next call tries again, as a step may install it.
 */
int shared_library_load(Run *run, SharedLibrary *library);
