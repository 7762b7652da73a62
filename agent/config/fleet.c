#include "config/fleet.h"

const ConfigKey broker_keys[] = {
    {KEY(BrokerConfig, urls, KEY_TEXTS)},
    {KEY(BrokerConfig, password_file, KEY_PATH)},
    {KEY(BrokerConfig, ca_file, KEY_PATH)},
    {KEY(BrokerConfig, trusted_keys, KEY_PATH)},
    {0},
};

const ConfigKey sysinv_keys[] = {
    {KEY(SysinvConfig, amqp, KEY_TEXT)},
    {KEY(SysinvConfig, zeromq, KEY_TEXT)},
    {KEY(SysinvConfig, conductor, KEY_TEXT)},
    {KEY(SysinvConfig, allow, KEY_TEXTS)},
    {0},
};

int broker_config_check(Run *run, void *section)
{
    const BrokerConfig *broker = section;
    return broker->urls.count ? 0 : error_set(run, NO_POS, "'urls' must name at least one broker");
}

int sysinv_config_check(Run *run, void *section)
{
    const SysinvConfig *sysinv = section;
    if (sysinv->zeromq && !sysinv->allow.count)
        return error_set(run, NO_POS, "'zeromq' needs 'allow', the addresses that may connect");
    return 0;
}
