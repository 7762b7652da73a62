#include "cli/check/data.h"

#include "base/io.h"
#include "base/path.h"
#include "base/suggest.h"
#include "catalog/eval/compiler.h"
#include "facts/facts.h"
#include "hiera/hiera.h"

#include <fcntl.h>

static void look_up_keys(Report *report, Subject *subject, Site *site, const YamlNode *root)
{
    Run *run = report->run;
    FOR_EACH (pair, &root->pairs) {
        Value key = pair->key->value;
        if (key.kind != VALUE_STRING || str_is(key.string, YAML_CLASSES_KEY) ||
            str_contains(key.string, STR("\"")) || key.string.len == 0)
            continue;
        HieraQuery query = {key.string, facts_top_scope(site->facts), .leaves_encrypted = true};
        if (str_contains(key.string, STR(".")) || str_contains(key.string, STR("'")))
            query.key = str_format(run, "\"%.*s\"", STR_ARG(key.string));
        if (hiera_lookup(run, site->hiera, &query, &(HieraAnswer){0}) < 0)
            report_error(report, subject, run, error_take(run));
    }
}

static void report_doubts(Report *report, Subject *subject, const YamlDoubtList *doubts)
{
    FOR_EACH (doubt, doubts)
        report_warning(report, subject, report->run, doubt->pos, str_from(doubt->text));
}

static void check_other_file(Report *report, Subject *subject, const char *path)
{
    Run *run = report->run;
    YamlDoubtList doubts = {0};
    const YamlNode *root = NULL;
    if (yaml_read_file(run, &(YamlFile){path, .secret = hiera_is_secret_file(path), &doubts}, &root) < 0)
        report_error(report, subject, run, error_take(run));
    report_doubts(report, subject, &doubts);
    const YamlPair *classes = yaml_find(root, value_text(YAML_CLASSES_KEY));
    if (classes)
        report_warning(report, subject, run, classes->key->pos,
                       STR("these classes are not checked; name this level with --host or --personality"));
}

/* In a folder with StarlingX's levels: the files of other hosts and personalities, and misnamed ones. */
static int check_other_files(Report *report, Subject *subject, const char *folder,
                             const HieraFileList *levels)
{
    Run *run = report->run;
    StrList names;
    TextList checked = {0};
    FOR_EACH (level, levels)
        vec_push(run, &checked, (*level)->path);
    TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    if (str_list_has(&names, STR(HIERA_CONFIG_NAME)))
        return 0;
    FOR_EACH (name, &names) {
        const char *path = path_join(run, folder, name->ptr);
        if (name->ptr[0] == '.' || text_list_has(&checked, path))
            continue;
        if (str_ends_with(*name, STR(".yaml")))
            check_other_file(report, subject, path);
        else if (str_ends_with(*name, STR(".yml")))
            report_warning(report, subject, run, NO_POS,
                           str_format(run, "'%s' is never read: a level's name ends in .yaml", path));
    }
    return 0;
}

bool check_data_files(Report *report, Subject *subject, Site *site, bool all)
{
    Run *run = report->run;
    HieraFileList files;
    if (hiera_files(run, site->hiera, facts_top_scope(site->facts), &files) < 0) {
        report_error(report, subject, run, error_take(run));
        return false;
    }
    bool readable = true;
    FOR_EACH (file, &files) {
        if ((*file)->error)
            report_error(report, subject, run, (*file)->error);
        readable &= !(*file)->error;
        report_doubts(report, subject, &(*file)->doubts);
    }
    const char *folder = site->options.hiera_config ? NULL : site->options.hieradata;
    if (all && folder && check_other_files(report, subject, folder, &files) < 0)
        report_error(report, subject, run, error_take(run));
    FOR_EACH (file, &files)
        if (all && readable && (*file)->root)
            look_up_keys(report, subject, site, (*file)->root);
    return readable;
}

typedef struct KeyCheck {
    Report *report;
    Subject *subject;
    HieraFileList files;
    Map classes; /* From a name to its Definition. */
    Map read;    /* The keys that the catalog's classes looked up. */
} KeyCheck;

/* As in `%{lookup('key')}`. */
static bool is_named_in_data(Run *run, const KeyCheck *check, Str key)
{
    FOR_EACH (file, &check->files) {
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
    size_t split = key->value.kind == VALUE_STRING ? str_find_last(key->text, STR("::")) : STR_NOT_FOUND;
    const Definition *class =
        split != STR_NOT_FOUND ? map_get(&check->classes, str_slice(key->text, 0, split)) : NULL;
    if (!class || map_has(&check->read, key->text))
        return;
    Suggestion nearest = {.typed = str_skip(key->text, split + 2)};
    FOR_EACH (parameter, &class->parameters) {
        if (str_equal(parameter->name, nearest.typed))
            return;
        suggest_consider(&nearest, parameter->name);
    }
    const char *advice = suggest_text(run, &nearest);
    if ((!class->from_yaml && !*advice) || is_named_in_data(run, check, key->text))
        return;
    Str message = str_format(run, "unknown parameter '%.*s' of class '%.*s'%s", STR_ARG(nearest.typed),
                             STR_ARG(class->name), advice);
    if (class->from_yaml)
        report_error(check->report, check->subject, run, &(Error){.pos = key->pos, .message = message.ptr});
    else
        report_warning(check->report, check->subject, run, key->pos, message);
}

int check_data_parameters(Run *run, Report *report, Subject *subject, Site *site, const Catalog *catalog)
{
    KeyCheck check = {report, subject};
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
            FOR_EACH (pair, &(*file)->root->pairs)
                check_key(run, &check, pair->key);
    return 0;
}
