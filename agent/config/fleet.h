/* The `broker` and `sysinv` sections of agent.conf. */
#pragma once

#include "config/keys.h"

/* These become part of a queue's name, which has 255 bytes. */
#define FLEET_NAME_SIZE_MAX 40
#define FLEET_HOST_NAME_SIZE_MAX 128

/* How to reach a RabbitMQ. */
typedef struct BrokerAccess {
    TextList urls; /* Empty if none is configured. */
    const char *password_file;
    const char *ca_file;
    const char *certificate_file, *key_file;
    int64_t heartbeat_seconds;
} BrokerAccess;

typedef struct BrokerConfig {
    BrokerAccess access;
    const char *fleet;        /* The name that keeps fleets on one broker apart. */
    const char *trusted_keys; /* A folder of *.pub files, or one file. */
    const char *admin_keys;   /* The same. These keys may do all that those may, and more. */
    const char *signing_key;  /* The operator's. */
    const char *host_keys;    /* If set, the operator believes only these machine keys. */
    int64_t report_seconds;
} BrokerConfig;

typedef struct SysinvConfig {
    const char *amqp;
    BrokerAccess access; /* Its one URL is `amqp`. */
    const char *control_exchange;
    const char *zeromq;
    const char *conductor;
    TextList allow;
    int64_t resend_seconds;
} SysinvConfig;

/* The rows of the two sections in the table of the whole file. */
extern const ConfigKey broker_keys[], sysinv_keys[];
/* Each judges its section, if the file has it, and fills in its defaults. */
int broker_config_check(Run *run, void *section);
int sysinv_config_check(Run *run, void *section);

/* Whether the text may name a fleet, a host in one, or a standing request. */
bool fleet_name_is_valid(Str name, size_t size_max);
/* The URL without its user and password, for messages. */
const char *broker_url_shown(Run *run, const char *url);
