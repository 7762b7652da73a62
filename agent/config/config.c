#include "config/config.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sys/accounts.h"
#include "sys/trust.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SYSTEM_STATE "/var/lib/manifest-agent"
#define SYSTEM_LOG "/var/log/manifest-agent"
/* From StarlingX 11 on, each of sysinv's requests names a copy of the hieradata below this. */
#define SYSINV_REQUEST_ROOT "/opt/platform/puppet"
#define OS_RELEASE "/etc/os-release"
#define PLAIN_NAME_SIZE_MAX 253
#define KEPT_MAX 10000000
#define CONVERGE_SECONDS_MAX ((int64_t)366 * 86400)

static const Config defaults = {
    .paths = {.platform_conf = "/etc/platform/platform.conf", .mount_wait_seconds = 900},
    .alarms.timeout_seconds = 30,
    .history = {.runs = 1000, .requests = 20000},
    .journal = {.max_size = 256 * MIB, .max_age_days = 30},
    .verify.settle_ms = 250,
};

bool config_is_plain_name(Str name)
{
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (c <= ' ' || c == '/' || c == 0x7F)
            return false;
    }
    return name.len > 0 && name.len <= PLAIN_NAME_SIZE_MAX && name.ptr[0] != '.';
}

static int check_name(Run *run, const char *text)
{
    if (!config_is_plain_name(str_from(text)))
        return error_set(run, NO_POS,
                         "'%s' is not a name: it has a space or a slash, starts with a dot, "
                         "or is too long",
                         text);
    return 0;
}

static int check_label(Run *run, const char *text)
{
    if (text[0] == '=' || !strchr(text, '='))
        return error_set(run, NO_POS, "'%s' is not of the form key=value", text);
    return 0;
}

static int check_puppet_version(Run *run, const char *text)
{
    return dialect_find(run, text, &(const Dialect *){0});
}

static int check_on_mismatch(Run *run, const char *text)
{
    if (strcmp(text, "fail") != 0 && strcmp(text, "warn") != 0)
        return error_set(run, NO_POS, "'%s' is neither \"fail\" nor \"warn\"", text);
    return 0;
}

static int check_profile(Run *run, void *section)
{
    return sandbox_check_profile(run, section);
}

static int complete_drift(UNUSED Run *run, void *section)
{
    DriftConfig *drift = section;
    drift->watch |= drift->repair;
    return 0;
}

static int check_converge(Run *run, void *section)
{
    const ConvergeConfig *converge = section;
    if (converge->classes.count == 0)
        return error_set(run, NO_POS, "'classes' is empty; name a class, or \"main\" for the manifest");
    return 0;
}

static const ConfigKey host_keys[] = {
    {KEY(HostConfig, name, KEY_TEXT), .check_text = check_name},
    {KEY(HostConfig, uuid, KEY_TEXT)},
    {KEY(HostConfig, personalities, KEY_STRINGS), .check_text = check_name},
    {KEY(HostConfig, labels, KEY_STRINGS), .check_text = check_label},
    {0},
};

static const ConfigKey paths_keys[] = {
    {KEY(PathsConfig, hieradata, KEY_PATH)},
    {KEY(PathsConfig, modules, KEY_PATHS)},
    {KEY(PathsConfig, state, KEY_PATH)},
    {KEY(PathsConfig, log, KEY_PATH)},
    {KEY(PathsConfig, entry_manifest, KEY_PATH)},
    {KEY(PathsConfig, platform_conf, KEY_PATH)},
    {KEY(PathsConfig, request_roots, KEY_PATHS)},
    {KEY(PathsConfig, mount_wait_seconds, KEY_INTEGER), .least = 0, .most = 86400},
    {0},
};

static const ConfigKey socket_keys[] = {
    {KEY(SocketConfig, path, KEY_PATH)},
    {KEY(SocketConfig, allow_groups, KEY_TEXTS)},
    {KEY(SocketConfig, allow_users, KEY_TEXTS)},
    {0},
};

static const ConfigKey listener_keys[] = {
    {KEY(ListenerConfig, user, KEY_TEXT)},
    {0},
};

static const ConfigKey alarms_keys[] = {
    {KEY(AlarmsConfig, command, KEY_TEXTS)},
    {KEY(AlarmsConfig, timeout_seconds, KEY_INTEGER), .least = 1, .most = 3600},
    {0},
};

static const ConfigKey trust_keys[] = {
    {KEY(TrustConfig, owners, KEY_TEXTS)},
    {KEY(TrustConfig, groups, KEY_TEXTS)},
    {0},
};

static const ConfigKey history_keys[] = {
    {KEY(HistoryConfig, runs, KEY_INTEGER), .least = 1, .most = KEPT_MAX},
    {KEY(HistoryConfig, requests, KEY_INTEGER), .least = 100, .most = KEPT_MAX},
    {0},
};

static const ConfigKey journal_keys[] = {
    {KEY(JournalConfig, max_size, KEY_SIZE)},
    {KEY(JournalConfig, max_age_days, KEY_INTEGER), .least = 1, .most = 36500},
    {0},
};

static const ConfigKey drift_keys[] = {
    {KEY(DriftConfig, watch, KEY_BOOLEAN)},
    {KEY(DriftConfig, repair, KEY_BOOLEAN)},
    {0},
};

static const ConfigKey converge_keys[] = {
    {KEY(ConvergeConfig, classes, KEY_STRINGS), .required = true, .check_text = check_name},
    {KEY(ConvergeConfig, every, KEY_DURATION), .required = true, .least = 1, .most = CONVERGE_SECONDS_MAX},
    {KEY(ConvergeConfig, splay, KEY_DURATION), .least = 0, .most = CONVERGE_SECONDS_MAX},
    {0},
};

static const ConfigKey metrics_keys[] = {
    {KEY(MetricsConfig, file, KEY_PATH)},
    {0},
};

static const ConfigKey verify_keys[] = {
    {KEY(VerifyConfig, on_mismatch, KEY_TEXT), .check_text = check_on_mismatch},
    {KEY(VerifyConfig, settle_ms, KEY_INTEGER), .least = 0, .most = 60000},
    {0},
};

static const ConfigKey class_keys[] = {
    {KEY(ClassConfig, name, KEY_TEXT), .required = true},
    {KEY(ClassConfig, sandbox, KEY_TEXT), .required = true},
    {KEY(ClassConfig, pos, KEY_PLACE)},
    {0},
};

static const ConfigKey sandbox_keys[] = {
    {KEY(SandboxProfile, name, KEY_TEXT), .required = true},
    {KEY(SandboxProfile, base, KEY_TEXT)},
    {KEY(SandboxProfile, deny, KEY_TEXTS)},
    {KEY(SandboxProfile, allow, KEY_TEXTS)},
    {0},
};

static const ConfigKey file_keys[] = {
    {KEY(Config, host, KEY_SECTION), .keys = host_keys},
    {KEY(Config, paths, KEY_SECTION), .keys = paths_keys},
    {KEY(Config, socket, KEY_SECTION), .keys = socket_keys},
    {KEY(Config, listener, KEY_SECTION), .keys = listener_keys},
    {KEY(Config, alarms, KEY_SECTION), .keys = alarms_keys},
    {KEY(Config, trust, KEY_SECTION), .keys = trust_keys},
    {KEY(Config, history, KEY_SECTION), .keys = history_keys},
    {KEY(Config, journal, KEY_SECTION), .keys = journal_keys},
    {KEY(Config, drift, KEY_SECTION), .keys = drift_keys, .check_section = complete_drift},
    {KEY(Config, converge, KEY_SECTIONS), .keys = converge_keys, .size = sizeof(ConvergeConfig),
     .check_section = check_converge},
    {KEY(Config, metrics, KEY_SECTION), .keys = metrics_keys},
    {KEY(Config, verify, KEY_SECTION), .keys = verify_keys},
    {KEY(Config, classes, KEY_SECTIONS), .keys = class_keys, .size = sizeof(ClassConfig)},
    {KEY(Config, sandboxes, KEY_SECTIONS), .keys = sandbox_keys, .size = sizeof(SandboxProfile),
     .check_section = check_profile},
    {KEY(Config, puppet_version, KEY_TEXT), .check_text = check_puppet_version},
    {KEY(Config, puppet_fallback, KEY_BOOLEAN)},
    {KEY(Config, shadow, KEY_BOOLEAN)},
    {KEY(Config, broker, KEY_SECTION), .keys = broker_keys, .check_section = broker_config_check},
    {KEY(Config, sysinv, KEY_SECTION), .keys = sysinv_keys, .check_section = sysinv_config_check},
    {0},
};

static Str without_top_scope(Str name)
{
    return str_starts_with(name, STR("::")) ? str_skip(name, 2) : name;
}

static const ClassConfig *find_class(const Config *config, Str name)
{
    FOR_EACH (entry, &config->classes)
        if (str_equal_fold(without_top_scope(str_from(entry->name)), without_top_scope(name)))
            return entry;
    return NULL;
}

const char *config_class_sandbox(const Config *config, Str class_name)
{
    const ClassConfig *entry = find_class(config, class_name);
    return entry ? entry->sandbox : NULL;
}

static int check_sandbox_names(Run *run, const Source *source, const Config *config)
{
    FOR_EACH (profile, &config->sandboxes)
        for (const SandboxProfile *earlier = config->sandboxes.items; earlier < profile; earlier++)
            if (strcmp(earlier->name, profile->name) == 0)
                return error_set(run, (SourcePos){source}, "the sandbox '%s' is defined twice",
                                 profile->name);
    FOR_EACH (entry, &config->classes) {
        if (find_class(config, str_from(entry->name)) != entry)
            return error_set(run, entry->pos, "the class '%s' is listed twice", entry->name);
        if (sandbox_check_name(run, &config->sandboxes, entry->sandbox) < 0)
            return error_place(run, entry->pos);
    }
    return 0;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

static const char *user_state_folder(Run *run)
{
    const char *base = absolute_variable("XDG_STATE_HOME"), *home = absolute_variable("HOME");
    if (base)
        return path_join(run, base, "manifest-agent");
    User user;
    if (!home && accounts_find_user(run, text_format(run, "%u", geteuid()), &user) > 0)
        home = user.home;
    return path_join(run, home ? home : "/nonexistent", ".local/state/manifest-agent");
}

static void fill_folders(Run *run, ConfigScope scope, Config *config)
{
    PathsConfig *paths = &config->paths;
    bool personal = scope == CONFIG_FOR_CALLER && geteuid() != 0;
    /* What the system's file says of state, socket, alarms and metrics is about the system's agent. */
    if (personal && config->path && strcmp(config->path, CONFIG_DEFAULT_PATH) == 0) {
        paths->state = paths->log = config->socket.path = config->metrics.file = NULL;
        config->alarms.command = (TextList){0};
    }
    if (!paths->state)
        paths->state = personal ? user_state_folder(run) : SYSTEM_STATE;
    /* Logs are named by run number, so two states must not share a folder by default. */
    if (!paths->log)
        paths->log =
            strcmp(paths->state, SYSTEM_STATE) == 0 ? SYSTEM_LOG : path_join(run, paths->state, "log");

    if (!paths->request_roots.count && (config->sysinv.amqp || config->sysinv.zeromq))
        vec_push(run, &paths->request_roots, SYSINV_REQUEST_ROOT);

    const char *runtime = absolute_variable("XDG_RUNTIME_DIR");
    if (!config->socket.path && !personal)
        config->socket.path = CONFIG_DEFAULT_SOCKET;
    if (!config->socket.path)
        config->socket.path = runtime ? path_join(run, runtime, "manifest-agent/agent.sock")
                                      : path_join(run, paths->state, "agent.sock");
}

/* The file is read by shells too, so the last assignment wins and a value may be quoted. */
static Str platform_value(Str text, const char *name)
{
    Str found = {0};
    for (Str line, key, value; str_next_line(&text, &line);)
        if (str_cut(line, STR("="), &key, &value) && str_is(str_trim(key), name))
            found = str_trim(value);
    if (found.len >= 2 && strchr("\"'", found.ptr[0]) && found.ptr[found.len - 1] == found.ptr[0])
        found = str_slice(found, 1, found.len - 1);
    return found;
}

int config_fill_identity(Run *run, const char *platform_conf, HostConfig *host)
{
    struct utsname system;
    if (!host->name && uname(&system) == 0)
        host->name = str_c(run, (Str){system.nodename, strcspn(system.nodename, ".")});
    if (host->uuid && host->personalities.count)
        return 0;

    Str text = {0};
    TRY(io_read_file_if_exists(run, platform_conf, CONFIG_SIZE_MAX, &text));
    text = utf8_skip_bom(text);
    Str uuid = platform_value(text, "UUID"), subfunctions = platform_value(text, "subfunction");
    if (!host->uuid && uuid.len)
        host->uuid = str_c(run, uuid);
    if (host->personalities.count)
        return 0;
    StrList names =
        str_split(run, subfunctions.len ? subfunctions : platform_value(text, "nodetype"), STR(","));
    host->personalities = (StrList){0};
    FOR_EACH (name, &names)
        if (config_is_plain_name(str_trim(*name)))
            vec_push(run, &host->personalities, str_copy(run, str_trim(*name)));
    return 0;
}

static int fill_dialect(Run *run, Config *config)
{
    if (config->puppet_version)
        return dialect_find(run, config->puppet_version, &config->dialect);
    Str release = {0};
    TRY(io_read_file_if_exists(run, OS_RELEASE, CONFIG_SIZE_MAX, &release));
    config->dialect = dialect_of_system(str_c(run, platform_value(release, "ID")),
                                        str_c(run, platform_value(release, "VERSION_ID")));
    return 0;
}

int config_parse(Run *run, const Source *source, ConfigScope scope, const Config **ret_config)
{
    Config *config = NEW(run, Config);
    *config = defaults;
    if (source) {
        config->path = source->path;
        TRY(keys_read(run, source, file_keys, config));
        TRY(check_sandbox_names(run, source, config));
    }
    config->host.certname = config->host.name;
    fill_folders(run, scope, config);
    TRY(fill_dialect(run, config));
    TRY(config_fill_identity(run, config->paths.platform_conf, &config->host));
    *ret_config = config;
    return 0;
}

/* 1 with the text, or 0 if the default file is not to be had. */
static int read_source(Run *run, const char *path, Source *source)
{
    /* The file cannot vouch for its own owner. */
    TRY(trust_configure(run, &(TextList){0}, &(TextList){0}));
    if (path && trust_read_file(run, path, CONFIG_SIZE_MAX, &source->text) < 0)
        return -1;
    int found =
        path ? 1 : trust_read_file_if_exists(run, CONFIG_DEFAULT_PATH, CONFIG_SIZE_MAX, &source->text);
    if (found < 0 && run->error->errnum == EACCES && geteuid() != 0) {
        log_warning(run, "%s; going by the defaults", error_message(run, error_take(run)).ptr);
        return 0;
    }
    if (!path)
        path = CONFIG_DEFAULT_PATH;
    /* Links stay as they are, so that a reload follows them anew. */
    source->path =
        path[0] == '/' ? str_c(run, str_from(path)) : path_join(run, path_absolute(run, "."), path);
    /* An excerpt could show the password of a URL. */
    source->secret = str_contains(source->text, STR("://")) && str_contains(source->text, STR("@"));
    return found;
}

int config_load(Run *run, const char *path, ConfigScope scope, const Config **ret_config)
{
    Source *source = NEW(run, Source);
    const Config *config;
    int found = read_source(run, path, source);
    TRY(found);
    TRY(config_parse(run, found ? source : NULL, scope, &config));
    if (trust_configure(run, &config->trust.owners, &config->trust.groups) < 0)
        return error_wrap(run, (SourcePos){source}, "trust");
    *ret_config = config;
    return 0;
}
