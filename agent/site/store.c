#include "site/store.h"
#include "base/path.h"

#include <string.h>

#define STORE_FOLDER "sites"
#define CURRENT_LINK "current"

bool site_digest_is_valid(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!text.ptr[i] || !strchr("0123456789abcdef", text.ptr[i]))
            return false;
    return text.len == SITE_DIGEST_SIZE;
}

static const char *store_path(Run *run, const Config *config, const char *name)
{
    return path_join(run, path_join(run, config->paths.state, STORE_FOLDER), name);
}

const char *site_store_current(Run *run, const Config *config)
{
    Str target = path_link_target(run, store_path(run, config, CURRENT_LINK));
    return site_digest_is_valid(target) ? str_c(run, target) : NULL;
}
