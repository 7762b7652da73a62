/* A URL, and after the first line break a list of hosts. What is shown of a URL never has its query. */
#include "sys/url.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str url, hosts, before, query;
    str_cut((Str){(const char *)data, size}, STR("\n"), &url, &hosts);
    url_hide_credentials(&run, url);
    if (!url_is_http(url) || url_check(&run, url) < 0)
        return 0;
    url_is_listed(&run, url, hosts);
    if (str_cut(str_from(url_shown(&run, url)), STR("?"), &before, &query) && !str_is(query, "..."))
        abort();
    return 0;
}
