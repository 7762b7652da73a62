#include "config/fleet.h"
#include "config/network.h"

#include <ctype.h>

#define DEFAULT_FLEET "manifest-agent"
#define DEFAULT_CONTROL_EXCHANGE "openstack"
#define DEFAULT_HEARTBEAT_SECONDS 20
#define DEFAULT_REPORT_SECONDS 60
#define DEFAULT_RESEND_SECONDS 60
#define SECONDS_MAX 3600
#define PORT_MAX 65535

bool fleet_name_is_valid(Str name, size_t size_max)
{
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (!isalnum(c) && c != '.' && c != '-' && c != '_')
            return false;
    }
    return name.len > 0 && name.len <= size_max;
}

/* What follows the scheme, the user and the password. */
static Str url_location(const char *url)
{
    Str scheme, rest;
    str_cut(str_from(url), STR("://"), &scheme, &rest);
    size_t at = str_find_last(rest, STR("@"));
    return at == STR_NOT_FOUND ? rest : str_skip(rest, at + 1);
}

static bool url_has_tls(const char *url)
{
    return str_starts_with(str_from(url), STR("amqps://"));
}

const char *broker_url_shown(Run *run, const char *url)
{
    return text_format(run, "amqp%s://%.*s", url_has_tls(url) ? "s" : "", STR_ARG(url_location(url)));
}

/* The message leaves the URL out, since it may hold a password. */
static int check_broker_url(Run *run, const char *url)
{
    Str location = url_location(url);
    bool has_scheme = url_has_tls(url) || str_starts_with(str_from(url), STR("amqp://"));
    if (!has_scheme || !location.len || location.ptr[0] == '/' || location.ptr[0] == ':')
        return error_set(run, NO_POS, "a broker's URL has the form amqp[s]://USER@HOST[:PORT][/VHOST]");
    return 0;
}

static int check_endpoint(Run *run, const char *endpoint)
{
    Str location = url_location(endpoint);
    size_t colon = str_find_last(location, STR(":"));
    int64_t port;
    if (!str_starts_with(str_from(endpoint), STR("tcp://")) || colon == STR_NOT_FOUND || colon == 0 ||
        !str_to_int(str_skip(location, colon + 1), 10, &port) || port < 1 || port > PORT_MAX)
        return error_set(run, NO_POS, "'%s' does not have the form tcp://ADDRESS:PORT", endpoint);
    return 0;
}

static int check_network(Run *run, const char *text)
{
    Network network;
    return network_parse(run, text, &network);
}

static int check_fleet_name(Run *run, const char *name)
{
    if (!fleet_name_is_valid(str_from(name), FLEET_NAME_SIZE_MAX))
        return error_set(run, NO_POS, "a fleet's name has up to %d letters, digits, '.', '-' and '_'",
                         FLEET_NAME_SIZE_MAX);
    return 0;
}

#define SECONDS .least = 1, .most = SECONDS_MAX
#define ACCESS_KEY(Type, field, key_kind)                                                                    \
    .name = #field, .kind = (key_kind), .offset = offsetof(Type, access.field)

const ConfigKey broker_keys[] = {
    {ACCESS_KEY(BrokerConfig, urls, KEY_TEXTS), .check_text = check_broker_url},
    {ACCESS_KEY(BrokerConfig, password_file, KEY_PATH)},
    {ACCESS_KEY(BrokerConfig, ca_file, KEY_PATH)},
    {ACCESS_KEY(BrokerConfig, certificate_file, KEY_PATH)},
    {ACCESS_KEY(BrokerConfig, key_file, KEY_PATH)},
    {ACCESS_KEY(BrokerConfig, heartbeat_seconds, KEY_INTEGER), SECONDS},
    {KEY(BrokerConfig, fleet, KEY_TEXT), .check_text = check_fleet_name},
    {KEY(BrokerConfig, trusted_keys, KEY_PATH)},
    {KEY(BrokerConfig, admin_keys, KEY_PATH)},
    {KEY(BrokerConfig, signing_key, KEY_PATH)},
    {KEY(BrokerConfig, host_keys, KEY_PATH)},
    {KEY(BrokerConfig, report_seconds, KEY_INTEGER), SECONDS},
    {0},
};

const ConfigKey sysinv_keys[] = {
    {KEY(SysinvConfig, amqp, KEY_TEXT), .check_text = check_broker_url},
    {ACCESS_KEY(SysinvConfig, password_file, KEY_PATH)},
    {ACCESS_KEY(SysinvConfig, ca_file, KEY_PATH)},
    {ACCESS_KEY(SysinvConfig, certificate_file, KEY_PATH)},
    {ACCESS_KEY(SysinvConfig, key_file, KEY_PATH)},
    {ACCESS_KEY(SysinvConfig, heartbeat_seconds, KEY_INTEGER), SECONDS},
    {KEY(SysinvConfig, control_exchange, KEY_TEXT)},
    {KEY(SysinvConfig, zeromq, KEY_TEXT), .check_text = check_endpoint},
    {KEY(SysinvConfig, conductor, KEY_TEXT), .check_text = check_endpoint},
    {KEY(SysinvConfig, allow, KEY_TEXTS), .check_text = check_network},
    {KEY(SysinvConfig, resend_seconds, KEY_INTEGER), SECONDS},
    {0},
};

static int complete_access(Run *run, BrokerAccess *access)
{
    if (access->key_file && !access->certificate_file)
        return error_set(run, NO_POS, "'key_file' needs 'certificate_file'");
    /* Whoever names an authority expects TLS, and would not notice a password sent in the clear. */
    FOR_EACH (url, &access->urls)
        if ((access->ca_file || access->certificate_file) && !url_has_tls(*url))
            return error_set(run, NO_POS, "'%s' has no effect on %s: use amqps://",
                             access->ca_file ? "ca_file" : "certificate_file", broker_url_shown(run, *url));
    access->key_file = access->key_file ?: access->certificate_file;
    access->heartbeat_seconds = access->heartbeat_seconds ?: DEFAULT_HEARTBEAT_SECONDS;
    return 0;
}

int broker_config_check(Run *run, void *section)
{
    BrokerConfig *broker = section;
    broker->fleet = broker->fleet ?: DEFAULT_FLEET;
    broker->report_seconds = broker->report_seconds ?: DEFAULT_REPORT_SECONDS;
    return complete_access(run, &broker->access);
}

int sysinv_config_check(Run *run, void *section)
{
    SysinvConfig *sysinv = section;
    if (sysinv->zeromq && !sysinv->allow.count)
        return error_set(run, NO_POS, "'zeromq' needs 'allow', the addresses that may connect");
    if (sysinv->conductor && !sysinv->zeromq)
        return error_set(run, NO_POS, "'conductor' needs 'zeromq', the address to listen on");
    if (sysinv->amqp)
        vec_push(run, &sysinv->access.urls, sysinv->amqp);
    sysinv->control_exchange = sysinv->control_exchange ?: DEFAULT_CONTROL_EXCHANGE;
    sysinv->resend_seconds = sysinv->resend_seconds ?: DEFAULT_RESEND_SECONDS;
    return complete_access(run, &sysinv->access);
}
