#include "sys/libcurl.h"

#include "sys/shared_library.h"

static LibCurl table;

#define FUNCTION(name) {"curl_" #name, (void *)&table.name},
static const LibraryFunction functions[] = {LIBCURL_FUNCTIONS(FUNCTION)};

static SharedLibrary library = {
    .title = "libcurl",
    .file = "libcurl.so.4",
    .package = "libcurl4",
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libcurl_load(Run *run, const LibCurl **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
