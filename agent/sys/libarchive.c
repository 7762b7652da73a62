#include "sys/libarchive.h"

#include "sys/shared_library.h"

static LibArchive table;

#define FUNCTION(name) {"archive_" #name, (void *)&table.name},
static const LibraryFunction functions[] = {LIBARCHIVE_FUNCTIONS(FUNCTION)};

static SharedLibrary library = {
    .title = "libarchive",
    .file = "libarchive.so.13",
    .package = "libarchive13",
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libarchive_load(Run *run, const LibArchive **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
