#include "sys/libcrypto.h"

#include "sys/shared_library.h"

/* The one whose headers this was built with. */
#if OPENSSL_VERSION_NUMBER >= 0x30000000L
#define LIBRARY_NAME "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#else
#define LIBRARY_NAME "libcrypto.so." SHLIB_VERSION_NUMBER
#endif

static LibCrypto table;

#define FUNCTION(name) {#name, (void *)&table.name},
static const LibraryFunction functions[] = {LIBCRYPTO_FUNCTIONS(FUNCTION)};

static SharedLibrary library = {
    .title = "OpenSSL",
    .file = LIBRARY_NAME,
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libcrypto_load(Run *run, const LibCrypto **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
