#include "cli/check/data.h"

#include "base/log.h"
#include "base/suggest.h"
#include "catalog/eval/compiler.h"
#include "catalog/eval/parameters.h"
#include "catalog/site_doubts.h"
#include "cli/check/slips.h"
#include "facts/facts.h"

#include <sys/stat.h>

Str check_class_of_key(const YamlNode *key)
{
    bool is_text = key->kind == YAML_KIND_SCALAR && key->value.kind == VALUE_STRING;
    size_t split = is_text ? str_find_last(key->text, STR("::")) : STR_NOT_FOUND;
    return split != STR_NOT_FOUND ? str_slice(key->text, 0, split) : STR("");
}

void check_data_keys(Run *run, Site *site, const HieraFile *file, ErrorList *errors)
{
    for (size_t i = 0; file->root && i < file->root->pairs.count; i++) {
        const YamlPair *pair = &file->root->pairs.items[i];
        Value key = pair->key->value;
        if (key.kind != VALUE_STRING || yaml_holds_definitions(pair) || str_contains(key.string, STR("\"")) ||
            key.string.len == 0)
            continue;
        HieraQuery query = {
            .key = key.string, .variables = facts_top_scope(site->facts), .leaves_encrypted = true};
        if (str_contains(key.string, STR(".")) || str_contains(key.string, STR("'")))
            query.key = str_format(run, "\"%.*s\"", STR_ARG(key.string));
        if (hiera_lookup(run, site->hiera, &query, &(HieraAnswer){0}) < 0)
            vec_push(run, errors, error_take(run));
    }
}

static bool has_plain_value(const YamlNode *node)
{
    bool found = node->kind == YAML_KIND_SCALAR && !yaml_is_null(node) && !backend_is_encrypted(node);
    if (node->kind == YAML_KIND_LIST)
        FOR_EACH (item, &node->items)
            found = found || has_plain_value(*item);
    if (node->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &node->pairs)
            found = found || (!value_identical(pair->key->value, value_text("lookup_options")) &&
                              has_plain_value(pair->value));
    return found;
}

/* The folders above it do not count, since the file keeps its mode when it is copied out of them. */
static void check_secrecy(Report *report, Subject *subject, const HieraFile *file)
{
    struct stat status;
    if (!file->secret || !file->root || stat(file->path, &status) < 0 || !(status.st_mode & S_IROTH) ||
        !has_plain_value(file->root))
        return;
    report_warning(
        report, subject, report->run, file->root->pos,
        str_format(report->run,
                   "every user can read this file of secrets, as its mode is %04o; use 'chmod o-r', or "
                   "encrypt its values",
                   status.st_mode & ALLPERMS));
}

bool check_data_file(Report *report, Subject *subject, const HieraFile *file)
{
    if (file->error)
        report_error(report, subject, report->run, file->error);
    FOR_EACH (doubt, &file->doubts)
        report_warning(report, subject, report->run, doubt->pos, str_from(doubt->text));
    check_secrecy(report, subject, file);
    slips_in_steps(report, subject, file);
    return !file->error;
}

bool check_data_files(Report *report, Subject *subject, Site *site, const SiteOptions *given)
{
    Run *run = report->run;
    HieraFileList files;
    if (hiera_files(run, site->hiera, facts_top_scope(site->facts), &files) < 0) {
        report_error(report, subject, run, error_take(run));
        return false;
    }
    bool readable = true;
    FOR_EACH (file, &files)
        readable &= check_data_file(report, subject, *file);
    YamlDoubtList doubts = site_doubts_find(run, site, given);
    FOR_EACH (doubt, &doubts)
        report_warning(report, subject, run, doubt->pos, str_from(doubt->text));
    return readable;
}

typedef struct KeyCheck {
    ErrorList *errors;
    HieraFileList files;
    Map classes; /* From a name to its Definition. */
    Map read;    /* The keys that the catalog's classes looked up. */
} KeyCheck;

bool check_is_named_in_data(Run *run, const HieraFileList *files, Str key)
{
    FOR_EACH (file, files) {
        Str text = (*file)->root ? (*file)->root->pos.source->text : STR("");
        if (str_contains(text, str_concat(run, STR("('"), key)) ||
            str_contains(text, str_concat(run, STR("(\""), key)) ||
            str_contains(text, str_concat(run, STR("(''"), key)) ||
            str_contains(text, str_concat(run, STR("(\\\""), key)))
            return true;
    }
    return false;
}

/* Modules look many keys up by name, so for their classes only a near miss is worth a word. */
static void check_key(Run *run, const KeyCheck *check, const YamlNode *key)
{
    Str class_name = check_class_of_key(key);
    const Definition *class = class_name.len ? map_get(&check->classes, class_name) : NULL;
    if (!class || map_has(&check->read, key->text))
        return;
    Suggestion nearest = {.typed = str_skip(key->text, class_name.len + 2)};
    FOR_EACH (parameter, &class->parameters) {
        if (str_equal(parameter->name, nearest.typed))
            return;
        suggest_consider(&nearest, parameter->name);
    }
    const char *advice = suggest_text(run, &nearest);
    if ((!class->from_yaml && !*advice) || check_is_named_in_data(run, &check->files, key->text))
        return;
    Str message = str_format(run, "unknown parameter '%.*s' of class '%.*s'%s", STR_ARG(nearest.typed),
                             STR_ARG(class->name), advice);
    if (!class->from_yaml) {
        log_warning_at(run, key->pos, "%s", message.ptr);
        return;
    }
    error_set(run, key->pos, "%s", message.ptr);
    vec_push(run, check->errors, error_take(run));
}

static bool is_parameter_key(const KeyCheck *check, Str key)
{
    size_t split = str_find_last(key, STR("::"));
    const Definition *class =
        split != STR_NOT_FOUND ? map_get(&check->classes, str_slice(key, 0, split)) : NULL;
    return class && parameters_find(&class->parameters, str_skip(key, split + 2));
}

static void warn_of_spelling(Run *run, const KeyCheck *check, const YamlNode *key, Str meant)
{
    if (is_parameter_key(check, meant))
        log_warning_at(run, key->pos, "this sets no parameter; write '%s:' at the start of a line",
                       meant.ptr);
}

/* Other ways to write a parameter's key: `Demo::port`, `demo.port`, `port` under `demo`, or the right key
 * indented under another. */
static void check_spelling(Run *run, const KeyCheck *check, const YamlPair *pair)
{
    Str key = pair->key->text;
    if (pair->key->kind != YAML_KIND_SCALAR || pair->key->value.kind != VALUE_STRING ||
        is_parameter_key(check, key) || map_has(&check->read, key) || str_is(key, "lookup_options") ||
        yaml_holds_definitions(pair))
        return;
    Str plain = str_lower(run, str_starts_with(key, STR("::")) ? str_skip(key, 2) : key);
    plain = str_replace(run, str_replace(run, plain, STR("."), STR("::")), STR("-"), STR("_"));
    Str class_name = check_class_of_key(pair->key);
    bool has_class = class_name.len && map_has(&check->classes, class_name);
    if (!has_class && is_parameter_key(check, plain) && !check_is_named_in_data(run, &check->files, key))
        warn_of_spelling(run, check, pair->key, str_copy(run, plain));
    for (size_t i = 0; pair->value->kind == YAML_KIND_MAP && i < pair->value->pairs.count; i++) {
        const YamlNode *inner = pair->value->pairs.items[i].key;
        if (inner->kind != YAML_KIND_SCALAR)
            continue;
        Str meant = map_has(&check->classes, key)
                        ? str_format(run, "%.*s::%.*s", STR_ARG(key), STR_ARG(inner->text))
                        : str_copy(run, inner->text);
        if (is_parameter_key(check, meant) && !map_has(&check->read, meant) &&
            !check_is_named_in_data(run, &check->files, key))
            warn_of_spelling(run, check, inner, meant);
    }
}

int check_data_parameters(Run *run, Site *site, const Catalog *catalog, ErrorList *errors)
{
    KeyCheck check = {.errors = errors};
    TRY(hiera_files(run, site->hiera, facts_top_scope(site->facts), &check.files));
    FOR_EACH (entry, &catalog->resources) {
        const Resource *resource = *entry;
        const Blueprint *blueprint = resource->declaration ? resource->declaration->blueprint : NULL;
        if (resource->kind == RESOURCE_CLASS && blueprint && blueprint->definition)
            map_set(run, &check.classes, blueprint->name, blueprint->definition);
        FOR_EACH (read, &resource->reads)
            map_set(run, &check.read, read->key, NULL);
    }
    FOR_EACH (file, &check.files)
        if ((*file)->root)
            FOR_EACH (pair, &(*file)->root->pairs) {
                check_key(run, &check, pair->key);
                check_spelling(run, &check, pair);
            }
    return 0;
}
