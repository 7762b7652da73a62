/* agent.conf, from its bytes to a Config. */
#include "config/config.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"/nonexistent/agent.conf", {(const char *)data, size}};
    const Config *config;
    /* It would have any file of this machine read. */
    if (str_contains(source.text, STR("platform_conf")))
        return -1;
    if (config_parse(&run, &source, CONFIG_FOR_SYSTEM, &config) < 0)
        error_render(&run, run.error);
    else if (config->paths.state[0] != '/' || config->socket.path[0] != '/')
        abort();
    return 0;
}
