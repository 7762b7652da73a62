#include "sys/libzstd.h"

#include "sys/shared_library.h"

static LibZstd table;

#define FUNCTION(name) {"ZSTD_" #name, (void *)&table.name},
static const LibraryFunction functions[] = {LIBZSTD_FUNCTIONS(FUNCTION)};

static SharedLibrary library = {
    .title = "libzstd",
    .file = "libzstd.so.1",
    .package = "libzstd1",
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libzstd_load(Run *run, const LibZstd **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
