/* The `broker` and `sysinv` sections of agent.conf. */
#pragma once

#include "config/keys.h"

typedef struct BrokerConfig {
    TextList urls;
    const char *password_file;
    const char *ca_file;
    const char *trusted_keys;
} BrokerConfig;

typedef struct SysinvConfig {
    const char *amqp;
    const char *zeromq;
    const char *conductor;
    TextList allow;
} SysinvConfig;

/* The rows of the two sections in the table of the whole file. */
extern const ConfigKey broker_keys[], sysinv_keys[];
/* Each judges its section, if the file has it, and fills in its defaults. */
int broker_config_check(Run *run, void *section);
int sysinv_config_check(Run *run, void *section);
