#include "sys/shared_library.h"

#include <dlfcn.h>
#include <string.h>

static int refuse(Run *run, const SharedLibrary *library)
{
    return error_set(run, NO_POS, "cannot load %s: %s%s%s", library->title, dlerror(),
                     library->package ? "; install the package " : "", library->package ?: "");
}

int shared_library_load(Run *run, SharedLibrary *library)
{
    if (library->is_loaded)
        return 0;
    void *handle = dlopen(library->file, RTLD_NOW);
    if (!handle)
        return refuse(run, library);
    for (size_t i = 0; i < library->n_functions; i++) {
        void *address = dlsym(handle, library->functions[i].symbol);
        if (!address)
            return refuse(run, library);
        memcpy(library->functions[i].pointer, &address, sizeof address);
    }
    library->is_loaded = true;
    return 0;
}
