/* agent.conf, with its defaults filled in. Text that is not set is NULL, and a list is empty. */
#pragma once

#include "base/dialect.h"
#include "base/run.h"
#include "config/fleet.h"
#include "sys/sandbox.h"

#define CONFIG_DEFAULT_PATH "/etc/manifest-agent/agent.conf"
#define CONFIG_DEFAULT_SOCKET "/run/manifest-agent/agent.sock"
/* libconfig takes quadratic time. */
#define CONFIG_SIZE_MAX (128 * KIB)

typedef struct HostConfig {
    const char *name; /* Never NULL: the kernel's host name, less its domain, by default. */
    const char *uuid;
    StrList personalities; /* platform.conf's subfunctions, by default. */
    StrList labels;        /* Each "key=value". */
    const char *certname;  /* The name if the file gives it; else NULL, and Puppet's default holds. */
} HostConfig;

/* All absolute. In the file, a relative path starts from the file's folder. */
typedef struct PathsConfig {
    const char *hieradata;
    TextList modules;
    const char *state; /* Never NULL. */
    const char *log;   /* Never NULL. */
    const char *entry_manifest;
    const char *platform_conf; /* Never NULL; the file may be missing. */
    TextList request_roots;    /* A path in a request is honoured only under one of these. */
    int64_t mount_wait_seconds;
} PathsConfig;

typedef struct SocketConfig {
    const char *path; /* Never NULL. */
    TextList allow_groups, allow_users;
} SocketConfig;

typedef struct ListenerConfig {
    const char *user; /* NULL for the package's user. */
} ListenerConfig;

typedef struct AlarmsConfig {
    TextList command;
    int64_t timeout_seconds;
} AlarmsConfig;

typedef struct TrustConfig {
    TextList owners, groups;
} TrustConfig;

typedef struct HistoryConfig {
    int64_t runs, requests; /* How many are kept. */
} HistoryConfig;

typedef struct JournalConfig {
    int64_t max_size; /* In bytes. */
    int64_t max_age_days;
} JournalConfig;

typedef struct DriftConfig {
    bool watch; /* True too if `repair` is. */
    bool repair;
} DriftConfig;

typedef struct ConvergeConfig {
    StrList classes;      /* At least one. "main" alone stands for the manifest. */
    int64_t every, splay; /* In milliseconds. */
} ConvergeConfig;

typedef struct MetricsConfig {
    const char *file;
} MetricsConfig;

typedef struct VerifyConfig {
    const char *on_mismatch; /* "fail" or "warn"; NULL unless the file gives it. */
    int64_t settle_ms;
} VerifyConfig;

typedef struct ClassConfig {
    const char *name;
    const char *sandbox; /* A built-in profile, or one of the site's. */
    SourcePos pos;
} ClassConfig;

typedef struct Config {
    const char *path; /* The file that was read; NULL if there was none. */
    HostConfig host;
    PathsConfig paths;
    SocketConfig socket;
    ListenerConfig listener;
    AlarmsConfig alarms;
    TrustConfig trust;
    HistoryConfig history;
    JournalConfig journal;
    DriftConfig drift;
    VEC(ConvergeConfig) converge;
    MetricsConfig metrics;
    VerifyConfig verify;
    VEC(ClassConfig) classes;
    SandboxProfileList sandboxes;
    const char *puppet_version; /* NULL unless the file gives it. */
    const Dialect *dialect;     /* Never NULL: that version's, or else the system's. */
    bool puppet_fallback;
    bool shadow; /* Under the apply script Puppet applies, and the agent only compares. */
    BrokerConfig broker;
    SysinvConfig sysinv;
} Config;

typedef enum ConfigScope {
    /* To apply or to serve. A user other than root gets their XDG folders, unless a file that they name
     * says otherwise. */
    CONFIG_FOR_CALLER,
    /* To ask after the system's agent, whoever asks. */
    CONFIG_FOR_SYSTEM,
} ConfigScope;

/* Reads `path`, which must exist; or with NULL the default file, which need not. The result lives in the
 * run. As root it refuses a file that an untrusted user could have written, and on success makes the file's
 * `trust` section the policy of sys/trust.h. */
int config_load(Run *run, const char *path, ConfigScope scope, const Config **ret_config);

/* The same for text in memory, with no check of trust. `source->path` is absolute; no source gives the
 * defaults. */
int config_parse(Run *run, const Source *source, ConfigScope scope, const Config **ret_config);

/* The profile that `classes` gives this class, or NULL. */
const char *config_class_sandbox(const Config *config, Str class_name);

/* Whether the text can name a host or a personality, which are parts of paths in the hierarchy. */
bool config_is_plain_name(Str name);

/* Fills in what `host` lacks, from the kernel and platform.conf. config_load does it once; this is for trying
 * again on a host that is still being installed. */
int config_fill_identity(Run *run, const char *platform_conf, HostConfig *host);
