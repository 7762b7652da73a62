#include "sys/libaugeas.h"

#include "sys/shared_library.h"

static LibAugeas table;

#define FUNCTION(name) {"aug_" #name, (void *)&table.name},
static const LibraryFunction functions[] = {LIBAUGEAS_FUNCTIONS(FUNCTION)};

static SharedLibrary library = {
    .title = "Augeas",
    .file = "libaugeas.so.0",
    .package = "libaugeas0",
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libaugeas_load(Run *run, const LibAugeas **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
