#include "config/config.h"
#include "reference/reference.h"

void reference_package_versions(Buf *out)
{
    const Config *defaults;
    if (config_parse(out->run, NULL, CONFIG_FOR_CALLER, &defaults) == 0)
        buf_printf(out, "agent:Puppet=%s\nagent:Facter=%s\n", defaults->dialect->puppet,
                   defaults->dialect->facter);
}
