#include "sys/libaugeas.h"

#include <dlfcn.h>

#define LIBRARY_NAME "libaugeas.so.0"

static int refuse(Run *run)
{
    return error_set(run, NO_POS, "cannot load Augeas: %s; install the package libaugeas0", dlerror());
}

int libaugeas_load(Run *run, const LibAugeas **ret_library)
{
    static LibAugeas library;
    static bool loaded;
    if (!loaded) {
        void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
        if (!handle)
            return refuse(run);
#define FIND(name)                                                                                           \
    library.name = dlsym(handle, "aug_" #name);                                                              \
    if (!library.name)                                                                                       \
        return refuse(run);
        LIBAUGEAS_FUNCTIONS(FIND)
#undef FIND
        loaded = true;
    }
    *ret_library = &library;
    return 0;
}
