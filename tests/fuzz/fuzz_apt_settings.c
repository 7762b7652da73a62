/* A URL, and after the first line break text that serves as an auth.conf and as apt's settings, one a line. A
 * login never changes which server a URL leads to. */
#include "sys/url.h"
#include "types/rehearsed/settings.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str url, text;
    str_cut((Str){(const char *)data, size}, STR("\n"), &url, &text);
    AptSettings settings = {0};
    for (Str rest = text, line; str_next_line(&rest, &line);)
        apt_settings_add(&run, &settings, line);
    if (!url_is_http(url) || url_check(&run, url) < 0)
        return 0;
    Str with_login = apt_settings_add_login(&run, text, url);
    if (with_login.len && !str_equal(url_parts(with_login).host, url_parts(url).host))
        abort();
    return 0;
}
