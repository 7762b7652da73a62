#include "sys/libcurl.h"

#include <dlfcn.h>

#define LIBRARY_NAME "libcurl.so.4"

static int refuse(Run *run)
{
    return error_set(run, NO_POS, "cannot load libcurl: %s; install the package libcurl4", dlerror());
}

int libcurl_load(Run *run, const LibCurl **ret_library)
{
    static LibCurl library;
    static bool loaded;
    if (!loaded) {
        void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
        if (!handle)
            return refuse(run);
#define FIND(name)                                                                                           \
    library.name = dlsym(handle, "curl_" #name);                                                             \
    if (!library.name)                                                                                       \
        return refuse(run);
        LIBCURL_FUNCTIONS(FIND)
#undef FIND
        loaded = true;
    }
    *ret_library = &library;
    return 0;
}
