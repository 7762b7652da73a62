/* Puppet has no sandboxes, so it must not apply a class that needs one. Which classes a run reaches is known
 * only to a whole compile, and ours may have stopped anywhere. So Puppet is given a guard, agent_guard.rb,
 * that looks at its own catalog before it is applied. If the guard cannot be loaded, there is no catalog. */
#include "apply/fallback.h"
#include "apply/compiling.h"
#include "apply/profiles.h"
#include "apply/real_puppet.h"
#include "apply/run_settings.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/this_host.h"
#include "config/config.h"
#include "facts/facts.h"
#include "hiera/for_puppet.h"
#include "hiera/host_paths.h"
#include "lang/value_json.h"
#include "sys/spawn.h"
#include "sys/writer.h"
#include "yaml/yaml.h"

#include <stdlib.h>

/* What Puppet leaves in the folder that it is given. */
#define CLASS_FILE "classes.txt"
#define SUMMARY_FILE "summary.yaml"

/* The classes that Puppet must not apply, and why it was to have the run. */
typedef struct Guard {
    Map confined; /* As profiles_confined_classes gives them. */
    const Error *unsupported;
    FallbackTerms terms;
} Guard;

static int put_json(Run *run, Writer *writer, const char *path, const json_t *json)
{
    NewFile file = {.content = content_of_text(json_to_str(run, json, 0)),
                    .meta = {META_KEEP, META_KEEP, 0600}};
    return writer_put_file(run, writer, path, &file);
}

static void add_option(Run *run, TextList *argv, const char *name, const char *value)
{
    if (value && *value)
        vec_push(run, argv, text_format(run, "--%s=%s", name, value));
}

/* Puppet knows neither StarlingX's default levels nor a request's, so it gets a hiera.yaml that has them.
 * `path` is the site's own, or NULL. */
static int write_hierarchy(Run *run, const Config *config, const SiteOptions *options, const char *path,
                           Writer *writer, const char *folder)
{
    PuppetHierarchy hierarchy;
    Site *site;
    if (path && io_exists(path)) {
        TRY(hiera_config_for_puppet(run, site_pin_file(run, path), folder, &hierarchy));
    } else {
        TRY(site_open(run, config, options, &site));
        TRY(hiera_files_for_puppet(run, site->hiera, facts_top_scope(site->facts), folder, &hierarchy));
    }
    json_auto_t *levels = NULL, *request = NULL;
    TRY(value_to_json(run, hierarchy.config, JSON_STYLE_PLAIN, &levels));
    TRY(value_to_json(run, value_hash(options->request_data ?: NEW(run, Hash)), JSON_STYLE_PLAIN, &request));
    TRY(put_json(run, writer, path_join(run, folder, HIERA_CONFIG_NAME), levels));
    TRY(put_json(run, writer, hierarchy.request_path, request));
    return writer_commit(run, writer);
}

static int add_hiera(Run *run, const Config *config, const Request *request, const PuppetConf *conf,
                     Writer *writer, const char *folder, TextList *argv)
{
    SiteOptions options = request_site_options(run, request, config);
    const char *directory = options.hieradata
                                ?: site_options_name_puppets_site(&options) ? NULL
                                                                            : config->paths.hieradata;
    const char *path = options.hiera_config;
    if (!path && directory)
        path = path_join(run, directory, HIERA_CONFIG_NAME);
    if (options.request_data || (path && !io_exists(path))) {
        TRY(write_hierarchy(run, config, &options, path ?: site_puppet_hiera_config(run, conf), writer,
                            folder));
        path = path_join(run, folder, HIERA_CONFIG_NAME);
    }
    add_option(run, argv, "hiera_config", path);
    return 0;
}

/* To Puppet a site is the run's environment, and the only one. Its own hiera.yaml then comes below ours. */
static int add_site(Run *run, const Request *request, const Site *site, Writer *writer, const char *folder,
                    TextList *argv)
{
    const char *place = path_join(run, folder, "environments");
    TRY(writer_put_directory(run, writer, place, FILE_META_KEEP, NULL));
    TRY(writer_put_link(run, writer, path_join(run, place, site->environment),
                        path_absolute(run, site->folder), FILE_META_KEEP));
    add_option(run, argv, "environmentpath", place);
    add_option(run, argv, "environment", site->environment);
    add_option(run, argv, "modulepath", puppet_conf_text(run, site->conf.values, "modulepath"));

    SiteOptions options = request_site_options(run, request, site->config);
    const char *data = site->options.hieradata;
    TRY(write_hierarchy(run, site->config, &options, data ? path_join(run, data, HIERA_CONFIG_NAME) : NULL,
                        writer, folder));
    add_option(run, argv, "hiera_config", path_join(run, folder, HIERA_CONFIG_NAME));
    return 0;
}

/* Our compile may have stopped before it met them. A site that only Puppet can open gives none. */
static int learn_secrets(Run *run, const Config *config, const SiteOptions *options)
{
    Site *site;
    if (site_open(run, config, options, &site) < 0) {
        error_take(run);
        return 0;
    }
    hiera_learn_encrypted(run, site->hiera, facts_top_scope(site->facts));
    return hiera_refuse_ciphertext(run, site->hiera, facts_top_scope(site->facts));
}

/* What Puppet is to run. Class names become quoted strings, so none is read as code. */
static void add_work(Run *run, const Request *request, const char *manifest, TextList *argv)
{
    if (manifest) {
        vec_push(run, argv, path_absolute(run, manifest));
        return;
    }
    Buf code = {.run = run};
    buf_add_text(&code, request->code ? request->code : "");
    FOR_EACH (name, &request->classes) {
        Str quoted = str_replace(run, str_replace(run, *name, STR("\\"), STR("\\\\")), STR("'"), STR("\\'"));
        buf_printf(&code, "\ninclude('%s')", quoted.ptr);
    }
    vec_push(run, argv, "--execute");
    vec_push(run, argv, buf_str(&code).ptr);
}

/* Without those that the fallback itself depends on. */
static void add_given_settings(Run *run, const Request *request, TextList *argv)
{
    StrList ours =
        str_split(run, STR("classfile lastrunfile log_level resourcefile write_catalog_summary"), STR(" "));
    if (request->dry_run)
        vec_push(run, &ours, STR("noop"));
    for (size_t i = 0; request->site.settings && i < request->site.settings->count; i++) {
        const HashEntry *setting = &request->site.settings->items[i];
        const char *name = str_c(run, setting->key.string);
        bool is_text = setting->value.kind == VALUE_STRING;
        if (str_list_has(&ours, setting->key.string))
            continue;
        if (is_text && setting->value.string.len) {
            add_option(run, argv, name, str_c(run, setting->value.string));
            continue;
        }
        vec_push(run, argv, text_format(run, "--%s%s", value_is_true(setting->value) ? "" : "no-", name));
        if (is_text)
            vec_push(run, argv, "");
    }
}

static void add_settings(Run *run, const Config *config, const Request *request, const PuppetConf *conf,
                         TextList *argv)
{
    static const char *const upstream_places[] = {"basemodulepath", "codedir", "confdir", "vardir"};
    add_given_settings(run, request, argv);
    const TextList *modules =
        request->site.module_path.count || site_options_name_puppets_site(&request->site)
            ? &request->site.module_path
            : &config->paths.modules;
    Buf module_path = {.run = run};
    FOR_EACH (directory, modules)
        buf_printf(&module_path, "%s%s", module_path.len ? ":" : "", *directory);
    add_option(run, argv, "modulepath", buf_str(&module_path).ptr);
    add_option(run, argv, "certname", request->site.host ?: config->host.certname);
    if (conf->layout.is_upstream)
        for (size_t i = 0; i < COUNT_OF(upstream_places); i++)
            add_option(run, argv, upstream_places[i],
                       puppet_conf_text(run, conf->values, upstream_places[i]));
    /* It is this request that is judged, and that the guard sees. */
    vec_push(run, argv, "--no-use_cached_catalog");
    /* The agent judges by the errors, and chooses for itself what to show. */
    if (puppet_conf_is_chosen(conf, "log_level"))
        add_option(run, argv, "log_level", "notice");
    if (puppet_conf_is_chosen(conf, "logdest"))
        add_option(run, argv, "logdest", "console");
}

/* As options, even if they come from puppet.conf: Puppet drops all of a file that has a line it cannot read.
 */
static void add_limits(Run *run, const Request *request, const PuppetConf *conf, TextList *argv)
{
    add_option(run, argv, "tags", str_join(run, &request->tags, STR(",")).ptr);
    add_option(run, argv, "skip_tags", str_join(run, &request->skip_tags, STR(",")).ptr);
    add_option(run, argv, "prerun_command",
               puppet_conf_text(run, run_settings_for_user(run, request, conf)->values, "prerun_command"));
    if (request->dry_run || request->site.noop)
        vec_push(run, argv, "--noop");
}

/* The last of two options counts. */
static void keep_from_leaving_traces(Run *run, TextList *argv)
{
    static const char *const words[] = {"--prerun_command", "", "--postrun_command", "", "--no-report"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        vec_push(run, argv, words[i]);
}

static int add_guard(Run *run, const Guard *guard, Writer *writer, const char *folder, Command *command)
{
    if (guard->confined.count == 0 && !guard->terms.takes_no_step)
        return 0;
    if (guard->terms.takes_no_step)
        TRY(put_json(run, writer, path_join(run, folder, "noop"), json_true()));
    json_auto_t *names = json_array();
    FOR_EACH (class, &guard->confined)
        json_array_append_new(names, json_from_str(run, class->key));
    TRY(put_json(run, writer, path_join(run, folder, "confined.json"), names));

    /* A site's routes.yaml could choose another compiler than the guard. */
    json_auto_t *no_routes = json_object();
    const char *routes = path_join(run, folder, "routes.yaml");
    TRY(put_json(run, writer, routes, no_routes));
    add_option(run, &command->argv, "route_file", routes);
    add_option(run, &command->argv, "catalog_terminus", "agent_guard");

    const char *inherited = getenv("RUBYLIB") ?: "";
    vec_push(run, &command->environment,
             text_format(run, "RUBYLIB=%s/fallback%s%s", path_beside_program(run, "ruby"),
                         *inherited ? ":" : "", inherited));
    vec_push(run, &command->environment, text_format(run, "MANIFEST_AGENT_GUARD=%s", folder));
    return writer_commit(run, writer);
}

static bool personality_stands_in(Run *run, const Config *config, const SiteOptions *options)
{
    Site *site;
    bool stands_in = site_open(run, config, options, &site) >= 0 &&
                     host_paths_use_personality_fact(run, site->hiera) &&
                     facts_get(run, site->facts, STR("personality"), &(Value){0}) == 0;
    error_take(run);
    return stands_in;
}

/* To Puppet `$this_host` is a fact, which this_host.rb makes. Facter takes no undef inside one. */
static int add_this_host(Run *run, const Config *config, const Request *request, Command *command)
{
    SiteOptions options = request_site_options(run, request, config);
    Hash *facts = NEW(run, Hash), *host = NEW(run, Hash);
    FOR_EACH (entry, this_host_describe(run, config, &options))
        if (entry->value.kind != VALUE_UNDEF)
            hash_set(run, host, entry->key, entry->value);
    hash_set_text(run, facts, "this_host", value_hash(host));
    if (hash_get_text(host, "personality") && personality_stands_in(run, config, &options))
        hash_set_text(run, facts, "personality", *hash_get_text(host, "personality"));

    json_auto_t *json = NULL;
    TRY(value_to_json(run, value_hash(facts), JSON_STYLE_PLAIN, &json));
    const char *inherited = getenv("FACTERLIB") ?: "";
    vec_push(run, &command->environment,
             text_format(run, "FACTERLIB=%s/fallback/facts%s%s", path_beside_program(run, "ruby"),
                         *inherited ? ":" : "", inherited));
    vec_push(run, &command->environment,
             text_format(run, "MANIFEST_AGENT_FACTS=%s", json_to_str(run, json, JSON_COMPACT).ptr));
    return 0;
}

static int refuse_if_confined(Run *run, const Guard *guard, Str name)
{
    const char *sandbox = map_get(&guard->confined, name);
    if (!sandbox)
        return 0;
    run->error = guard->unsupported;
    return error_wrap(run, NO_POS, "Puppet cannot take this run, since '%.*s' must have the sandbox '%s'",
                      STR_ARG(name), sandbox);
}

static int check_guard_agreed(Run *run, const Guard *guard, const char *folder)
{
    Str name;
    int refused = io_read_file_if_exists(run, path_join(run, folder, "refused"), MIB, &name);
    return refused > 0 ? refuse_if_confined(run, guard, name) : refused;
}

/* Logs each line at the level that Puppet gave it. Returns the first error, or nothing. */
static Str relay(Run *run, Str output)
{
    static const char *const labels[] = {
        [LOG_AT_DEBUG] = "Debug",     [LOG_AT_INFO] = "Info",   [LOG_AT_NOTICE] = "Notice",
        [LOG_AT_WARNING] = "Warning", [LOG_AT_ERROR] = "Error",
    };
    Str first_error = {0};
    output = log_mask(run, output);
    for (Str line, label, message; str_next_line(&output, &line);) {
        LogLevel level = LOG_AT_NOTICE;
        str_cut(line, STR(": "), &label, &message);
        for (size_t i = 0; i < COUNT_OF(labels); i++) {
            if (str_is(label, labels[i])) {
                level = (LogLevel)i;
                line = message;
            }
        }
        log_text(run, level, line);
        if (level == LOG_AT_ERROR && first_error.len == 0)
            first_error = line;
    }
    return first_error;
}

static bool counts_any(const YamlNode *summary, const char *section, const char *name)
{
    const YamlNode *number = yaml_get_set(yaml_get_set(summary, section), name);
    return number && number->value.kind == VALUE_INTEGER && number->value.integer > 0;
}

/* Puppet's exit status is the same whether or not it held work back, for whatever cause. Its summary tells.
 */
static int count_held_back(Run *run, Str text, Outcome *outcome)
{
    const YamlNode *summary;
    Source *source = NEW(run, Source);
    *source = (Source){.path = "Puppet's summary", .text = text};
    TRY(yaml_read(run, source, NULL, &summary));
    outcome->counts[STEP_WOULD_CHANGE] = counts_any(summary, "events", "noop");
    outcome->counts[outcome->counts[STEP_FAILED] ? STEP_SKIPPED : STEP_LEFT_OUT] =
        counts_any(summary, "resources", "skipped");
    return 0;
}

/* One that is not in Puppet's catalog was not applied. */
static int judge_classes(Run *run, const Request *request, Outcome *outcome)
{
    bool whole =
        outcome->counts[STEP_WOULD_CHANGE] + outcome->counts[STEP_LEFT_OUT] == 0 && !request->dry_run;
    FOR_EACH (given, &request->classes) {
        Str name = str_lower(run, catalog_type_name(run, *given));
        if (!str_list_has(&outcome->puppet_classes, name))
            return error_set(run, NO_POS, "Puppet did not apply the class '%s'", name.ptr);
        vec_push(run, &outcome->classes, (ClassOutcome){.name = name, .succeeded = whole});
    }
    return 0;
}

static int judge_run(Run *run, const Request *request, const Command *command, const CommandResult *result,
                     const char *folder, Outcome *outcome, Str *ret_summary)
{
    Str error = relay(run, result->data), listing = {0};
    int code = result->exit_code;
    outcome->by_puppet = true;
    outcome->started = code >= 0 && (code & ~(OUTCOME_BIT_CHANGED | OUTCOME_BIT_FAILED)) == 0;
    outcome->counts[STEP_CHANGED] = outcome->started && code & OUTCOME_BIT_CHANGED;
    outcome->counts[STEP_FAILED] = outcome->started && code & OUTCOME_BIT_FAILED;
    TRY(io_read_file_if_exists(run, path_join(run, folder, CLASS_FILE), 16 * MIB, &listing));
    outcome->puppet_classes = str_split(run, listing, STR("\n"));
    TRY(io_read_file_if_exists(run, path_join(run, folder, SUMMARY_FILE), MIB, ret_summary));
    if (ret_summary->len)
        TRY(count_held_back(run, *ret_summary, outcome));
    if (error.len)
        return error_set(run, NO_POS, "Puppet failed: %.*s", STR_ARG(error));
    if (!outcome->started || code & OUTCOME_BIT_FAILED)
        return spawn_fail(run, command, result, NULL);
    /* As under the setting `genconfig`. */
    if (ret_summary->len == 0)
        return error_set(run, NO_POS, "Puppet ended without applying a catalog");
    return judge_classes(run, request, outcome);
}

static int run_puppet(Run *run, const char *puppet, const Config *config, const Request *request,
                      const Guard *guard, Writer *writer, const char *folder, Outcome *outcome,
                      Str *ret_summary)
{
    Command command = {
        .argv =
            ARGV(run, puppet, "apply", "--detailed-exitcodes", "--color=false", "--write_catalog_summary"),
        .capture = CAPTURE_MERGED,
        .progress = "Puppet",
        .label = "puppet apply",
    };
    add_option(run, &command.argv, "classfile", path_join(run, folder, CLASS_FILE));
    add_option(run, &command.argv, "lastrunfile", path_join(run, folder, SUMMARY_FILE));
    add_option(run, &command.argv, "resourcefile", path_join(run, folder, "resources.txt"));
    PuppetConf conf;
    TRY(site_load_conf(run, config, &request->site, &conf));
    add_settings(run, config, request, &conf, &command.argv);
    add_limits(run, request, &conf, &command.argv);
    if (guard->terms.leaves_no_traces)
        keep_from_leaving_traces(run, &command.argv);
    Site *site = NULL;
    if (request->site.tree)
        TRY(compiling_open_site(run, config, request, &site));
    TRY(site ? add_site(run, request, site, writer, folder, &command.argv)
             : add_hiera(run, config, request, &conf, writer, folder, &command.argv));
    TRY(add_guard(run, guard, writer, folder, &command));
    TRY(add_this_host(run, config, request, &command));
    add_work(run, request, site ? request_manifest_on(run, request, site) : request_manifest(request, config),
             &command.argv);

    CommandResult result;
    TRY(spawn_run(run, &command, &result));
    TRY(check_guard_agreed(run, guard, folder));
    return judge_run(run, request, &command, &result, folder, outcome, ret_summary);
}

int fallback_run(Run *run, const Config *config, const Request *request, FallbackTerms terms,
                 Outcome *outcome, Str *ret_summary)
{
    Guard guard = {.unsupported = error_take(run), .terms = terms};
    const char *puppet;
    if (real_puppet_find(run, &puppet) < 0) {
        Str cause = error_message(run, error_take(run));
        run->error = guard.unsupported;
        return error_wrap(run, NO_POS, "there is no fallback (%s)", cause.ptr);
    }
    SiteOptions options = request_site_options(run, request, config);
    if (profiles_confined_classes(run, config, &options, &guard.confined) < 0)
        return error_wrap(run, NO_POS, "Puppet cannot take this run, since its sandboxes are not known");
    FOR_EACH (name, &request->classes)
        TRY(refuse_if_confined(run, &guard, str_lower(run, catalog_type_name(run, *name))));

    TRY(learn_secrets(run, config, &options));
    log_warning(run, "handing this run to Puppet, because %s", error_line(run, guard.unsupported).ptr);
    const char *folder;
    TRY(io_make_scratch_folder(run, &folder));

    Writer *writer = writer_new(run, NULL);
    int result = run_puppet(run, puppet, config, request, &guard, writer, folder, outcome, ret_summary);
    const Error *error = error_take(run);
    if (writer_remove_tree(run, writer, folder) < 0 || writer_commit(run, writer) < 0)
        log_warning(run, "%s", error_line(run, run->error).ptr);
    run->error = error;
    return result;
}
