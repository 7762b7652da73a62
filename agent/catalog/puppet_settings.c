/* The table of settings. What is true of a setting is said here, and nowhere else. */
#include "catalog/puppet_settings.h"

#include "base/dialect.h"

#include <stdlib.h>

#define BOOLEAN PUPPET_SETTING_BOOLEAN
#define DURATION PUPPET_SETTING_DURATION
#define INTEGER PUPPET_SETTING_INTEGER
#define LIST PUPPET_SETTING_LIST
#define PATH PUPPET_SETTING_PATH
#define PATHS PUPPET_SETTING_PATHS
#define TEXT PUPPET_SETTING_TEXT
#define HONOURED PUPPET_SETTING_HONOURED
#define IDLE PUPPET_SETTING_IDLE
#define REFUSED PUPPET_SETTING_REFUSED
#define WARNED_OF PUPPET_SETTING_WARNED_OF
#define CHOOSES_DATA PUPPET_SETTING_CHOOSES_DATA
#define FOR_MANIFESTS PUPPET_SETTING_FOR_MANIFESTS
#define HOLDS_BACK PUPPET_SETTING_HOLDS_BACK
#define IS_SECRET PUPPET_SETTING_IS_SECRET

/* Sorted by name. The defaults are those of `puppet apply` for root, in Debian's package of version 7. */
const PuppetSetting puppet_settings[] = {
    {"agent_catalog_run_lockfile", TEXT, "$statedir/agent_catalog_run.lock", IDLE},
    {"agent_disabled_lockfile", TEXT, "$statedir/agent_disabled.lock", IDLE},
    {"allow_duplicate_certs", BOOLEAN, "false", IDLE},
    {"allow_pson_serialization", BOOLEAN, "false", IDLE, .versions = "8"},
    {"always_retry_plugins", BOOLEAN, "true", IDLE},
    {"app_management", BOOLEAN, "false", REFUSED, .versions = "5.5"},
    {"autoflush", BOOLEAN, "true", IDLE},
    {"autosign", TEXT, "$confdir/autosign.conf", IDLE},
    {"basemodulepath", PATHS, "$codedir/modules:/usr/share/puppet/modules", HONOURED, CHOOSES_DATA},
    {"bindaddress", TEXT, "*", IDLE, .versions = "5.5"},
    {"binder_config", PATH, NULL, IDLE},
    {"bucketdir", PATH, "$vardir/bucket", IDLE},
    {"ca", BOOLEAN, "true", IDLE, .versions = "5.5"},
    {"ca_fingerprint", TEXT, NULL, IDLE, .versions = "7 8"},
    {"ca_name", TEXT, "Puppet CA: $certname", IDLE},
    {"ca_port", INTEGER, "$serverport", IDLE},
    {"ca_refresh_interval", DURATION, "1d", IDLE, .versions = "8"},
    {"ca_server", TEXT, "$server", IDLE},
    {"ca_ttl", DURATION, "5y", IDLE},
    {"cacert", PATH, "$cadir/ca_crt.pem", IDLE},
    {"cacrl", PATH, "$cadir/ca_crl.pem", IDLE},
    {"cadir", PATH, "/etc/puppet/puppetserver/ca", IDLE},
    {"cakey", PATH, "$cadir/ca_key.pem", IDLE},
    {"capass", PATH, "$caprivatedir/ca.pass", IDLE, .versions = "5.5"},
    {"caprivatedir", PATH, "$cadir/private", IDLE, .versions = "5.5"},
    {"capub", PATH, "$cadir/ca_pub.pem", IDLE},
    {"catalog_cache_terminus", TEXT, NULL, WARNED_OF},
    {"catalog_terminus", TEXT, "compiler", REFUSED},
    {"cert_inventory", PATH, "$cadir/inventory.txt", IDLE},
    {"certdir", PATH, "$ssldir/certs", IDLE},
    {"certificate_revocation", TEXT, "chain", IDLE},
    {"certname", TEXT, NULL, HONOURED},
    {"ciphers", TEXT,
     "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RS"
     "A-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:DHE-RSA-AES128-GCM"
     "-SHA256:DHE-RSA-AES256-GCM-SHA384:DHE-RSA-CHACHA20-POLY1305:ECDHE-ECDSA-AES128-SHA256:ECDHE-RSA-"
     "AES128-SHA256:ECDHE-ECDSA-AES128-SHA:ECDHE-RSA-AES128-SHA:ECDHE-ECDSA-AES256-SHA384:ECDHE-RSA-AE"
     "S256-SHA384:ECDHE-ECDSA-AES256-SHA:ECDHE-RSA-AES256-SHA:DHE-RSA-AES128-SHA256:DHE-RSA-AES256-SHA"
     "256:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA256:AES256-SHA256",
     IDLE, .versions = "7 8"},
    {"classfile", PATH, "$statedir/classes.txt", HONOURED},
    {"client_datadir", PATH, "$vardir/client_data", IDLE},
    {"clientbucketdir", PATH, "$vardir/clientbucket", HONOURED},
    {"clientyamldir", PATH, "$vardir/client_yaml", IDLE},
    {"code", TEXT, "", HONOURED},
    {"codedir", PATH, "/etc/puppet/code", HONOURED, CHOOSES_DATA},
    {"color", TEXT, "ansi", HONOURED, FOR_MANIFESTS},
    {"confdir", PATH, "/etc/puppet", HONOURED, CHOOSES_DATA},
    {"config", PATH, "$confdir/${config_file_name}", HONOURED, CHOOSES_DATA},
    {"config_file_name", TEXT, "puppet.conf", HONOURED, CHOOSES_DATA},
    {"config_version", TEXT, "", WARNED_OF},
    {"configprint", TEXT, "", REFUSED},
    {"configtimeout", DURATION, "2m", IDLE, .versions = "5.5"},
    {"crl_refresh_interval", DURATION, NULL, IDLE, .versions = "7 8"},
    {"csr_attributes", PATH, "$confdir/csr_attributes.yaml", IDLE},
    {"csrdir", PATH, "$cadir/requests", IDLE},
    {"daemonize", BOOLEAN, "true", IDLE},
    {"data_binding_terminus", TEXT, "hiera", HONOURED, FOR_MANIFESTS | CHOOSES_DATA},
    {"default_file_terminus", TEXT, "file_server", REFUSED},
    {"default_manifest", TEXT, "./manifests", HONOURED},
    {"default_schedules", BOOLEAN, "true", HONOURED},
    {"deviceconfdir", PATH, "$confdir/devices", IDLE, .versions = "7 8"},
    {"deviceconfig", TEXT, "$confdir/device.conf", IDLE},
    {"devicedir", PATH, "$vardir/devices", IDLE},
    {"diff", TEXT, "diff", IDLE},
    {"diff_args", TEXT, "-u", IDLE},
    {"digest_algorithm", TEXT, "sha256", HONOURED, .choices = "md5 sha224 sha256 sha384 sha512"},
    {"disable_i18n", BOOLEAN, "true", IDLE},
    {"disable_per_environment_manifest", BOOLEAN, "false", HONOURED},
    {"disable_warnings", LIST, "", IDLE},
    {"dns_alt_names", TEXT, "", IDLE},
    {"document_all", BOOLEAN, "false", IDLE},
    {"environment", TEXT, "production", HONOURED, CHOOSES_DATA},
    {"environment_data_provider", TEXT, NULL, HONOURED, CHOOSES_DATA},
    {"environment_timeout", DURATION, "0", IDLE},
    {"environmentpath", PATHS, "$codedir/environments", HONOURED, CHOOSES_DATA},
    {"evaltrace", BOOLEAN, "false", IDLE},
    {"exclude_unchanged_resources", BOOLEAN, "false", IDLE, .versions = "7 8"},
    {"external_nodes", TEXT, "none", HONOURED, CHOOSES_DATA},
    {"fact_name_length_soft_limit", INTEGER, "2560", IDLE, .versions = "7 8"},
    {"fact_value_length_soft_limit", INTEGER, "4096", IDLE, .versions = "7 8"},
    {"factpath", PATHS, "$vardir/lib/facter:$vardir/facts", HONOURED, CHOOSES_DATA},
    {"facts_terminus", TEXT, "facter", REFUSED},
    {"fileserverconfig", PATH, "$confdir/fileserver.conf", HONOURED, CHOOSES_DATA},
    {"filetimeout", DURATION, "15s", IDLE},
    {"forge_authorization", TEXT, NULL, IDLE, IS_SECRET},
    {"freeze_main", BOOLEAN, "false", IDLE},
    {"future_features", BOOLEAN, "false", IDLE, .versions = "5.5"},
    {"genconfig", BOOLEAN, "false", REFUSED},
    {"genmanifest", BOOLEAN, "false", REFUSED},
    {"graph", BOOLEAN, "false", WARNED_OF},
    {"graphdir", PATH, "$statedir/graphs", IDLE},
    {"group", TEXT, "puppet", IDLE},
    {"hiera_config", PATH, "$confdir/hiera.yaml", HONOURED},
    {"hostcert", PATH, "$certdir/$certname.pem", IDLE},
    {"hostcert_renewal_interval", DURATION, "30d", IDLE, .versions = "8"},
    {"hostcrl", PATH, "$ssldir/crl.pem", IDLE},
    {"hostcsr", PATH, "$requestdir/$certname.pem", IDLE},
    {"hostprivkey", PATH, "$privatekeydir/$certname.pem", IDLE},
    {"hostpubkey", PATH, "$publickeydir/$certname.pem", IDLE},
    {"http_connect_timeout", DURATION, "2m", HONOURED},
    {"http_debug", BOOLEAN, "false", IDLE},
    {"http_extra_headers", LIST, "", WARNED_OF, .versions = "7 8"},
    {"http_keepalive_timeout", DURATION, "4s", IDLE},
    {"http_proxy_host", TEXT, "none", HONOURED},
    {"http_proxy_password", TEXT, "none", HONOURED, IS_SECRET},
    {"http_proxy_port", INTEGER, "3128", HONOURED},
    {"http_proxy_user", TEXT, "none", HONOURED},
    {"http_read_timeout", DURATION, "10m", HONOURED},
    {"http_user_agent", TEXT, NULL, HONOURED},
    {"ignore_plugin_errors", BOOLEAN, "false", IDLE},
    {"ignorecache", BOOLEAN, "false", IDLE, .versions = "5.5"},
    {"ignoremissingtypes", BOOLEAN, "false", REFUSED},
    {"ignoreschedules", BOOLEAN, "false", HONOURED},
    {"include_legacy_facts", BOOLEAN, "true", HONOURED, .versions = "7 8"},
    {"key_type", TEXT, "rsa", IDLE, .versions = "7 8"},
    {"keylength", INTEGER, "4096", IDLE},
    {"lastrunfile", PATH, "$publicdir/last_run_summary.yaml", HONOURED, FOR_MANIFESTS},
    {"lastrunreport", PATH, "$statedir/last_run_report.yaml", WARNED_OF},
    {"ldapattrs", TEXT, "all", IDLE},
    {"ldapbase", TEXT, "", IDLE},
    {"ldapclassattrs", TEXT, "puppetclass", IDLE},
    {"ldapparentattr", TEXT, "parentnode", IDLE},
    {"ldappassword", TEXT, "", IDLE, IS_SECRET},
    {"ldapport", INTEGER, "389", IDLE},
    {"ldapserver", TEXT, "ldap", IDLE},
    {"ldapssl", BOOLEAN, "false", IDLE},
    {"ldapstackedattrs", TEXT, "puppetvar", IDLE},
    {"ldapstring", TEXT, "(&(objectclass=puppetClient)(cn=%s))", IDLE},
    {"ldaptls", BOOLEAN, "false", IDLE},
    {"ldapuser", TEXT, "", IDLE},
    {"libdir", PATH, "$vardir/lib", IDLE},
    {"localcacert", PATH, "$certdir/ca.pem", IDLE},
    {"localedest", PATH, "$vardir/locales", IDLE},
    {"localesource", TEXT, "puppet:///locales", IDLE},
    {"location_trusted", BOOLEAN, "false", IDLE, .versions = "7 8"},
    {"log_level", TEXT, "notice", HONOURED, FOR_MANIFESTS,
     .choices = "debug info notice warning err alert emerg crit"},
    {"logdest", TEXT, NULL, HONOURED, FOR_MANIFESTS},
    {"logdir", PATH, "/var/log/puppet", IDLE},
    {"manage_internal_file_permissions", BOOLEAN, "true", IDLE},
    {"manifest", TEXT, "no_manifest", HONOURED},
    {"masterhttplog", PATH, "$logdir/masterhttp.log", IDLE, .versions = "5.5"},
    {"masterport", INTEGER, "8140", IDLE},
    {"max_deprecations", INTEGER, "10", IDLE},
    {"max_errors", INTEGER, "10", IDLE},
    {"max_warnings", INTEGER, "10", IDLE},
    {"maximum_uid", INTEGER, "4294967290", IDLE},
    {"maxwaitforcert", DURATION, "unlimited", IDLE, .versions = "7 8"},
    {"maxwaitforlock", DURATION, "1m", IDLE, .versions = "7 8"},
    {"merge_dependency_warnings", BOOLEAN, "false", IDLE, .versions = "7 8"},
    {"mkusers", BOOLEAN, "false", REFUSED},
    {"module_groups", TEXT, NULL, IDLE},
    {"module_repository", TEXT, "https://forgeapi.puppet.com", IDLE},
    {"module_skeleton_dir", TEXT, "$module_working_dir/skeleton", IDLE, .versions = "5.5"},
    {"module_working_dir", TEXT, "$vardir/puppet-module", IDLE},
    {"modulepath", PATHS, "", HONOURED},
    {"name", TEXT, "apply", IDLE},
    {"named_curve", TEXT, "prime256v1", IDLE, .versions = "7 8"},
    {"no_proxy", TEXT, "localhost, 127.0.0.1", HONOURED},
    {"node_cache_terminus", TEXT, NULL, IDLE},
    {"node_name", TEXT, "cert", IDLE, .versions = "5.5"},
    {"node_name_fact", TEXT, "", HONOURED, CHOOSES_DATA},
    {"node_name_value", TEXT, "$certname", HONOURED, CHOOSES_DATA},
    {"node_terminus", TEXT, "plain", HONOURED, FOR_MANIFESTS | CHOOSES_DATA},
    {"noop", BOOLEAN, "false", HONOURED, FOR_MANIFESTS | HOLDS_BACK},
    {"number_of_facts_soft_limit", INTEGER, "2048", IDLE, .versions = "7 8"},
    {"onetime", BOOLEAN, "false", IDLE},
    {"ordering", TEXT, "manifest", WARNED_OF, .versions = "5.5"},
    {"passfile", PATH, "$privatedir/password", IDLE},
    {"path", TEXT, "none", HONOURED, FOR_MANIFESTS},
    {"payload_soft_limit", INTEGER, "16777216", IDLE, .versions = "7 8"},
    {"pidfile", PATH, "$rundir/user.pid", IDLE},
    {"plugindest", PATH, "$libdir", IDLE},
    {"pluginfactdest", PATH, "$vardir/facts.d", WARNED_OF},
    {"pluginfactsource", TEXT, "puppet:///pluginfacts", IDLE},
    {"pluginsignore", TEXT, ".svn CVS .git .hg", IDLE},
    {"pluginsource", TEXT, "puppet:///plugins", IDLE},
    {"pluginsync", BOOLEAN, "true", IDLE},
    {"postrun_command", TEXT, "", HONOURED, FOR_MANIFESTS},
    {"preferred_serialization_format", TEXT, "json", IDLE},
    {"preprocess_deferred", BOOLEAN, "true", HONOURED, .versions = "7 8"},
    {"prerun_command", TEXT, "", HONOURED, FOR_MANIFESTS | HOLDS_BACK},
    {"preview_outputdir", PATH, "$vardir/preview", IDLE},
    {"priority", TEXT, NULL, WARNED_OF},
    {"privatedir", PATH, "$ssldir/private", IDLE},
    {"privatekeydir", PATH, "$ssldir/private_keys", IDLE},
    {"profile", BOOLEAN, "false", IDLE},
    {"publicdir", PATH, "/var/cache/puppet/public", HONOURED, .versions = "7 8"},
    {"publickeydir", PATH, "$ssldir/public_keys", IDLE},
    {"puppet_trace", BOOLEAN, "false", IDLE},
    {"puppetdlog", PATH, "$logdir/puppetd.log", IDLE},
    {"report", BOOLEAN, "true", IDLE},
    {"report_configured_environmentpath", BOOLEAN, "true", IDLE, .versions = "8"},
    {"report_include_system_store", BOOLEAN, "false", IDLE, .versions = "7 8"},
    {"report_port", INTEGER, "$serverport", IDLE},
    {"report_server", TEXT, "$server", IDLE},
    {"reportdir", PATH, "$vardir/reports", IDLE},
    {"reports", TEXT, "store", WARNED_OF},
    {"reporturl", TEXT, "http://localhost:3000/reports/upload", IDLE},
    {"requestdir", PATH, "$ssldir/certificate_requests", IDLE},
    {"resourcefile", PATH, "$statedir/resources.txt", HONOURED},
    {"rest_authconfig", PATH, "$confdir/auth.conf", IDLE, .versions = "5.5"},
    {"resubmit_facts", BOOLEAN, "false", IDLE},
    {"rich_data", BOOLEAN, "true", IDLE},
    {"route_file", TEXT, "$confdir/routes.yaml", WARNED_OF},
    {"rundir", PATH, "/run/puppet", IDLE},
    {"runinterval", DURATION, "30m", IDLE},
    {"runtimeout", DURATION, "1h", IDLE},
    {"serial", PATH, "$cadir/serial", IDLE},
    {"server", TEXT, "puppet", IDLE},
    {"server_datadir", PATH, "$vardir/server_data", IDLE},
    {"server_list", LIST, "", IDLE},
    {"serverport", INTEGER, "$masterport", IDLE, .versions = "7 8"},
    {"settings_catalog", BOOLEAN, "true", IDLE, .versions = "7 8"},
    {"show_diff", BOOLEAN, "false", HONOURED, FOR_MANIFESTS},
    {"signeddir", PATH, "$cadir/signed", IDLE},
    {"skip_logging_catalog_request_destination", BOOLEAN, "false", IDLE, .versions = "8"},
    {"skip_tags", TEXT, "", HONOURED, FOR_MANIFESTS | HOLDS_BACK},
    {"sourceaddress", TEXT, NULL, IDLE},
    {"splay", BOOLEAN, "false", WARNED_OF},
    {"splaylimit", DURATION, "$runinterval", IDLE},
    {"srv_domain", TEXT, NULL, IDLE},
    {"ssl_client_ca_auth", PATH, NULL, IDLE, .versions = "5.5"},
    {"ssl_client_header", TEXT, "HTTP_X_CLIENT_DN", IDLE},
    {"ssl_client_verify_header", TEXT, "HTTP_X_CLIENT_VERIFY", IDLE},
    {"ssl_lockfile", TEXT, "$ssldir/ssl.lock", IDLE, .versions = "7 8"},
    {"ssl_server_ca_auth", PATH, NULL, IDLE, .versions = "5.5"},
    {"ssl_trust_store", PATH, NULL, HONOURED, .versions = "7 8"},
    {"ssldir", PATH, "/var/lib/puppet/ssl", IDLE},
    {"statedir", PATH, "$vardir/state", HONOURED},
    {"statefile", PATH, "$statedir/state.yaml", IDLE},
    {"statettl", DURATION, "32d", IDLE},
    {"static_catalogs", BOOLEAN, "true", IDLE},
    {"storeconfigs", BOOLEAN, "false", HONOURED},
    {"storeconfigs_backend", TEXT, "puppetdb", IDLE},
    {"strict", TEXT, "warning", HONOURED, .choices = "off warning error"},
    {"strict_environment_mode", BOOLEAN, "false", IDLE},
    {"strict_hostname_checking", BOOLEAN, "true", IDLE, .versions = "5.5"},
    {"strict_variables", BOOLEAN, "false", HONOURED},
    {"summarize", BOOLEAN, "false", HONOURED, FOR_MANIFESTS},
    {"supported_checksum_types", LIST, "sha256,sha384,sha512,sha224,md5", IDLE},
    {"syslogfacility", TEXT, "daemon", IDLE},
    {"tags", TEXT, "", HONOURED, FOR_MANIFESTS | HOLDS_BACK},
    {"tasks", BOOLEAN, "false", REFUSED},
    {"top_level_facts_soft_limit", INTEGER, "512", IDLE, .versions = "7 8"},
    {"trace", BOOLEAN, "false", IDLE},
    {"transactionstorefile", PATH, "$statedir/transactionstore.yaml", IDLE},
    {"trusted_external_command", PATH, NULL, REFUSED, .versions = "7 8"},
    {"trusted_oid_mapping_file", PATH, "$confdir/custom_trusted_oid_mapping.yaml", IDLE},
    {"trusted_server_facts", BOOLEAN, "true", IDLE, .versions = "5.5"},
    {"use_cached_catalog", BOOLEAN, "false", WARNED_OF},
    {"use_last_environment", BOOLEAN, "true", IDLE, .versions = "7 8"},
    {"use_srv_records", BOOLEAN, "false", IDLE},
    {"usecacheonfailure", BOOLEAN, "true", IDLE},
    {"user", TEXT, "puppet", IDLE},
    {"vardir", PATH, "/var/cache/puppet", HONOURED},
    {"vendormoduledir", PATHS, "/usr/share/puppet/vendor_modules", HONOURED, CHOOSES_DATA, .versions = "7 8"},
    {"versioned_environment_dirs", BOOLEAN, "false", IDLE, .versions = "7 8"},
    {"waitforcert", DURATION, "2m", IDLE},
    {"waitforlock", DURATION, "0", IDLE, .versions = "7 8"},
    {"write_catalog_summary", BOOLEAN, "false", HONOURED, FOR_MANIFESTS, .versions = "7 8"},
    {"yamldir", PATH, "$vardir/yaml", IDLE},
};

const size_t puppet_settings_count = COUNT_OF(puppet_settings);

static const struct {
    const char *version, *name, *value;
} other_defaults[] = {
    {"5.5", "ca_port", "$masterport"},
    {"5.5", "cadir", "$ssldir/ca"},
    {"5.5", "digest_algorithm", "md5"},
    {"5.5", "disable_i18n", "false"},
    {"5.5", "hostcsr", "$ssldir/csr_$certname.pem"},
    {"5.5", "http_read_timeout", NULL},
    {"5.5", "ignore_plugin_errors", "true"},
    {"5.5", "lastrunfile", "$statedir/last_run_summary.yaml"},
    {"5.5", "report_port", "$masterport"},
    {"5.5", "rich_data", "false"},
    {"5.5", "runtimeout", "0"},
    {"5.5", "supported_checksum_types", "md5,sha256,sha384,sha512,sha224"},
    {"8", "crl_refresh_interval", "1d"},
    {"8", "exclude_unchanged_resources", "true"},
    {"8", "include_legacy_facts", "false"},
    {"8", "number_of_facts_soft_limit", "10240"},
    {"8", "preprocess_deferred", "false"},
    {"8", "reports", "none"},
    {"8", "strict", "error"},
    {"8", "strict_variables", "true"},
};

static int compare_name(const void *name, const void *setting)
{
    return str_compare(*(const Str *)name, str_from(((const PuppetSetting *)setting)->name));
}

const PuppetSetting *puppet_setting_find(Str name)
{
    return bsearch(&name, puppet_settings, COUNT_OF(puppet_settings), sizeof *puppet_settings, compare_name);
}

bool puppet_setting_holds_back(Str name)
{
    const PuppetSetting *setting = puppet_setting_find(name);
    return setting && setting->flags & HOLDS_BACK;
}

const char *puppet_setting_default(const Run *run, const PuppetSetting *setting)
{
    /* Each run asks for every default, so most rows are passed over by their first letter. */
    for (size_t i = 0; i < COUNT_OF(other_defaults); i++)
        if (other_defaults[i].name[0] == setting->name[0] &&
            strcmp(other_defaults[i].name, setting->name) == 0 &&
            strcmp(other_defaults[i].version, dialect_of(run)->name) == 0)
            return other_defaults[i].value;
    return setting->usual;
}

static bool has_word(const char *words, Str wanted)
{
    for (Str rest = str_from(words), word; str_next_word(&rest, &word);)
        if (str_equal(word, wanted))
            return true;
    return false;
}

bool puppet_setting_exists(const Run *run, const PuppetSetting *setting)
{
    return !setting->versions || has_word(setting->versions, str_from(dialect_of(run)->name));
}

bool puppet_setting_is_checked(const Run *run, const PuppetSetting *setting)
{
    bool has_no_type =
        strcmp(setting->name, "http_proxy_port") == 0 && strcmp(dialect_of(run)->name, "5.5") == 0;
    return puppet_setting_exists(run, setting) && !has_no_type;
}

static bool read_duration(Str text, int64_t *ret_seconds)
{
    static const char units[] = "smhdy";
    static const int64_t seconds[] = {1, 60, 3600, 86400, 31536000};
    const char *unit = text.len ? memchr(units, text.ptr[text.len - 1], COUNT_OF(seconds)) : NULL;
    int64_t count;

    return str_to_int(str_slice(text, 0, text.len - (unit != NULL)), 10, &count) && count >= 0 &&
           !__builtin_mul_overflow(count, seconds[unit ? unit - units : 0], ret_seconds);
}

static Value read_list(Run *run, Str text)
{
    Array *items = NEW(run, Array);
    StrList fields = str_split(run, text, STR(","));

    FOR_EACH (field, &fields)
        vec_push(run, items, value_string(str_trim(*field)));
    return value_array(items);
}

int puppet_setting_read(Run *run, const PuppetSetting *setting, Str text, Value *ret_value)
{
    bool is_true = str_equal_fold(text, STR("true"));
    const char *wanted = NULL;
    Value value = value_string(text);
    int64_t number;

    if (setting->choices && !has_word(setting->choices, text))
        wanted = text_format(run, "one of %s",
                             str_replace(run, str_from(setting->choices), STR(" "), STR(", ")).ptr);
    else if (setting->kind == BOOLEAN && !is_true && !str_equal_fold(text, STR("false")))
        wanted = "true or false";
    else if (setting->kind == BOOLEAN)
        value = value_boolean(is_true);
    else if (setting->kind == LIST)
        value = read_list(run, text);
    else if (setting->kind == INTEGER ? str_to_int(text, 10, &number)
                                      : setting->kind == DURATION && read_duration(text, &number))
        value = value_integer(number);
    else if (setting->kind == INTEGER)
        wanted = "a whole number";
    else if (setting->kind == DURATION && !str_is(text, "unlimited"))
        wanted = "a time such as 30s or 5m";
    if (wanted)
        return error_set(run, NO_POS, "%s must be %s, not '%.*s'", setting->name, wanted, STR_ARG(text));
    *ret_value = value;
    return 0;
}
