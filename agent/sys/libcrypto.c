#include "sys/libcrypto.h"

#include <dlfcn.h>

/* The one whose headers this was built with. */
#if OPENSSL_VERSION_NUMBER >= 0x30000000L
#define LIBRARY_NAME "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#else
#define LIBRARY_NAME "libcrypto.so." SHLIB_VERSION_NUMBER
#endif

static int refuse(Run *run)
{
    return error_set(run, NO_POS, "cannot load OpenSSL: %s", dlerror());
}

int libcrypto_load(Run *run, const LibCrypto **ret_library)
{
    static LibCrypto library;
    static bool loaded;
    if (!loaded) {
        void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
        if (!handle)
            return refuse(run);
#define FIND(name)                                                                                           \
    library.name = dlsym(handle, #name);                                                                     \
    if (!library.name)                                                                                       \
        return refuse(run);
        LIBCRYPTO_FUNCTIONS(FIND)
#undef FIND
        loaded = true;
    }
    *ret_library = &library;
    return 0;
}
