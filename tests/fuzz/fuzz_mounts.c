/* fileserver.conf. Each of its folders is an absolute path, also once the facts are filled in. */
#include "base/path.h"
#include "lang/mounts.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int get_fact(UNUSED Run *run, UNUSED void *context, Str name, Value *ret_value)
{
    *ret_value = value_string(name);
    return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Hash mounts;
    Str folder;

    if (mounts_parse(&run, "fileserver.conf", (Str){(const char *)data, size}, &mounts) < 0)
        return 0;
    FOR_EACH (mount, &mounts)
        if (mount->value.kind == VALUE_STRING &&
            (mounts_expand(&run, mount->value.string, &(Variables){.get = get_fact}, &folder) < 0 ||
             !path_is_absolute(folder) || str_has_nul(folder)))
            abort();
    return 0;
}
