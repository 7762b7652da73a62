#include "sys/libsystemd.h"

#include "sys/shared_library.h"

static LibSystemd table;

/* clang-format off */
#define FUNCTION(name) {"sd_bus_" #name, (void *)&table.name}
static const LibraryFunction functions[] = {
    FUNCTION(new), FUNCTION(set_fd), FUNCTION(start), FUNCTION(close_unref), FUNCTION(path_encode),
    FUNCTION(call_method), FUNCTION(message_peek_type), FUNCTION(message_enter_container),
    FUNCTION(message_exit_container), FUNCTION(message_read), FUNCTION(message_skip), FUNCTION(message_unref),
};
/* clang-format on */

static SharedLibrary library = {
    .title = "libsystemd",
    .file = "libsystemd.so.0",
    .package = "libsystemd0",
    .functions = functions,
    .n_functions = COUNT_OF(functions),
};

int libsystemd_load(Run *run, const LibSystemd **ret_library)
{
    TRY(shared_library_load(run, &library));
    *ret_library = &table;
    return 0;
}
