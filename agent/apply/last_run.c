#include "apply/last_run.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/publish.h"
#include "yaml/scalar.h"

#include <ctype.h>
#include <inttypes.h>

#define LISTING_MODE 0640

static Hash *add_section(Run *run, Hash *summary, const char *name, const char *counters)
{
    Hash *section = NEW(run, Hash);
    for (Str rest = str_from(counters), word; str_next_word(&rest, &word);)
        hash_set(run, section, value_string(word), value_integer(0));
    hash_set_text(run, summary, name, value_hash(section));
    return section;
}

static void count(Run *run, Hash *section, const char *name, size_t more)
{
    const Value *known = hash_get_text(section, name);
    if (more)
        hash_set_text(run, section, name, value_integer((known ? known->integer : 0) + (int64_t)more));
}

static void add_time(Run *run, Hash *times, const char *name, int64_t ms)
{
    const Value *known = hash_get_text(times, name);
    hash_set_text(run, times, name, value_float((known ? known->real : 0) + (double)ms / 1000));
}

static void add_names(Run *run, const LastRun *last, Hash *summary)
{
    Hash *version = add_section(run, summary, "version", "");
    hash_set_text(run, version, "config", last->host ? value_integer(clock_wall_ms() / 1000) : UNDEF);
    hash_set_text(run, version, "puppet", value_text(dialect_of(run)->puppet));
    if (!dialect_has(run, DIALECT_SUMMARY_OF_VERSION_7))
        return;
    Hash *application = add_section(run, summary, "application", "");
    Value environment = *hash_get_text(last->conf->values, "environment");
    hash_set_text(run, application, "run_mode", value_text("user"));
    hash_set_text(run, application, "initial_environment", environment);
    hash_set_text(run, application, "converged_environment",
                  last->host ? value_text(last->host->site->environment) : environment);
}

const Hash *last_run_summary(Run *run, const LastRun *last)
{
    const Outcome *outcome = last->outcome;
    Hash *summary = NEW(run, Hash);
    add_names(run, last, summary);
    Hash *resources = add_section(run, summary, "resources",
                                  "changed corrective_change failed failed_to_restart out_of_sync restarted "
                                  "scheduled skipped total");
    Hash *times = add_section(run, summary, "time", "");
    Hash *changes = add_section(run, summary, "changes", "total");
    Hash *events = add_section(run, summary, "events", "failure success total");

    /* A run that failed outside its steps must not look like one that had nothing to do. */
    size_t failures = MAX_OF(outcome->counts[STEP_FAILED], (size_t)(outcome->error != NULL));
    count(run, resources, "failed", failures);
    count(run, events, "failure", failures);
    count(run, events, "total", failures);
    count(run, resources, "out_of_sync",
          outcome->counts[STEP_CHANGED] + outcome->counts[STEP_WOULD_CHANGE] + outcome->counts[STEP_FAILED]);
    count(run, resources, "skipped", outcome->counts[STEP_SKIPPED] + outcome->counts[STEP_LEFT_OUT]);
    count(run, resources, "total", outcome->steps.count);
    FOR_EACH (step, &outcome->steps) {
        bool has_failed = step->status == STEP_FAILED;
        bool is_changed = step->status == STEP_CHANGED || (has_failed && step->changed_in_part);
        size_t made = is_changed || step->status == STEP_WOULD_CHANGE
                          ? MAX_OF(step->step.changes.count + step->refreshed, 1)
                          : 0;
        count(run, events, is_changed ? "success" : "noop", made);
        count(run, events, "total", made);
        count(run, changes, "total", is_changed ? made : 0);
        count(run, resources, "changed", is_changed);
        count(run, resources, "restarted", step->status == STEP_CHANGED && step->refreshed);
        /* A restart that did not last has failed too. */
        count(run, resources, "failed_to_restart", has_failed && (step->refresh_failed || step->refreshed));
        add_time(run, times, str_c(run, str_lower(run, step->step.resource->type)), step->duration_ms);
    }
    add_time(run, times, "config_retrieval", last->compile_ms);
    add_time(run, times, "catalog_application", outcome->duration_ms - last->compile_ms);
    add_time(run, times, "transaction_evaluation", outcome->duration_ms - last->compile_ms);
    add_time(run, times, "total", outcome->duration_ms);
    hash_set_text(run, times, "last_run", value_integer(clock_wall_ms() / 1000));
    return summary;
}

static Str label_of(Run *run, Str name)
{
    Str words = str_replace(run, name, STR("_"), STR(" "));
    return str_format(run, "%c%.*s:", toupper((unsigned char)words.ptr[0]), STR_ARG(str_skip(words, 1)));
}

Str last_run_summary_text(Run *run, const Hash *summary)
{
    Buf out = {.run = run};
    StrList names = {0};
    FOR_EACH (section, summary)
        vec_push(run, &names, section->key.string);
    str_list_sort(&names);
    FOR_EACH (name, &names) {
        buf_printf(&out, "%s\n", label_of(run, *name).ptr);
        FOR_EACH (entry, hash_get(summary, value_string(*name))->hash) {
            const char *label = label_of(run, entry->key.string).ptr;
            if (entry->value.kind == VALUE_STRING)
                buf_printf(&out, "   %15s %.*s\n", label, STR_ARG(entry->value.string));
            else if (entry->value.kind == VALUE_FLOAT)
                buf_printf(&out, "   %15s %.2f\n", label, entry->value.real);
            else if (entry->value.kind == VALUE_INTEGER && entry->value.integer)
                buf_printf(&out, "   %15s %" PRId64 "\n", label, entry->value.integer);
        }
    }
    return buf_str(&out);
}

/* Scripts cut this file up with awk, so text has quotes only where YAML would read it as something else. */
static Str yaml_text(Run *run, Str text)
{
    const char *doubt;
    bool is_word = text.len && isalnum((unsigned char)text.ptr[0]);
    for (size_t i = 0; i < text.len; i++)
        is_word &= isalnum((unsigned char)text.ptr[i]) || text.ptr[i] == '_' || text.ptr[i] == '.' ||
                   text.ptr[i] == '-';
    if (is_word && yaml_scalar_guess(run, text, &doubt).kind == VALUE_STRING)
        return text;
    return str_format(run, "'%.*s'", STR_ARG(str_replace(run, text, STR("'"), STR("''"))));
}

static void save(Run *run, const PuppetConf *conf, const char *setting, mode_t usual_mode, Str text)
{
    const char *path = puppet_conf_text(run, conf->values, setting);
    const Value *mode = hash_get_text(&conf->modes, setting);
    if (!path)
        return;
    if (!path_is_absolute(str_from(path)))
        path = path_absolute(run, path);
    if (publish_file(run, path, mode ? (mode_t)mode->integer : usual_mode, text) < 0)
        log_warning(run, "cannot write the %s: %s", setting, error_message(run, error_take(run)).ptr);
}

Str last_run_summary_yaml(Run *run, const Hash *summary)
{
    Buf out = {.run = run};
    buf_add_text(&out, "---\n");
    FOR_EACH (section, summary) {
        buf_printf(&out, "%.*s:\n", STR_ARG(section->key.string));
        FOR_EACH (entry, section->value.hash) {
            buf_printf(&out, "  %.*s:", STR_ARG(entry->key.string));
            if (entry->value.kind == VALUE_STRING)
                buf_printf(&out, " %.*s", STR_ARG(yaml_text(run, entry->value.string)));
            else if (entry->value.kind == VALUE_FLOAT)
                buf_printf(&out, " %.3f", entry->value.real);
            else if (entry->value.kind == VALUE_INTEGER)
                buf_printf(&out, " %" PRId64, entry->value.integer);
            buf_add_char(&out, '\n');
        }
    }
    return buf_str(&out);
}

void last_run_save_summary(Run *run, const PuppetConf *conf, Str yaml)
{
    save(run, conf, "lastrunfile", dialect_has(run, DIALECT_SUMMARY_OF_VERSION_7) ? 0640 : 0644, yaml);
}

void last_run_save_catalog(Run *run, const PuppetConf *conf, const Catalog *catalog)
{
    Buf classes = {.run = run}, resources = {.run = run};
    FOR_EACH (name, &catalog->classes)
        buf_printf(&classes, "%.*s\n", STR_ARG(*name));
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->schema)
            buf_printf(&resources, "%.*s[%.*s]\n", STR_ARG(str_lower(run, (*resource)->type)),
                       STR_ARG((*resource)->title));
    save(run, conf, "classfile", LISTING_MODE, buf_str(&classes));
    save(run, conf, "resourcefile", LISTING_MODE, log_mask(run, buf_str(&resources)));
}
