/* Finds where each YAML class and type is written. */
#include "catalog/yaml/classes.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/yaml/step.h"
#include "facts/facts.h"
#include "hiera/hiera.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#define SHIPPED_PREFIX "agent::"
#define SHIPPED_FOLDER "manifests"
#define SHIPPED_EXTENSION ".yaml"

struct YamlClasses {
    Site *site;
    ErrorList *errors;
    bool site_is_indexed;
    Map of_site, shipped, types; /* From a name to its ClassText. */
    Map certain_types;           /* The names of those that cannot be data. */
    Map shipped_files;           /* Those that have been read. */
};

YamlClasses *yaml_classes_open(Run *run, Site *site, const CompileInput *input)
{
    YamlClasses *classes = NEW(run, YamlClasses);
    classes->site = site;
    classes->errors = input->errors;
    return classes;
}

static bool is_class_name(Run *run, Str name)
{
    StrList segments = str_split(run, name, STR("::"));
    FOR_EACH (segment, &segments) {
        const char *text = str_c(run, *segment);
        if (!islower((unsigned char)text[0]) ||
            strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") != segment->len)
            return false;
    }
    return segments.count > 0;
}

static void add_folder(Run *run, TextList *folders, const char *folder)
{
    if (folder && !text_list_has(folders, folder))
        vec_push(run, folders, folder);
}

static const char *noun_of(DefinitionKind kind)
{
    return kind == DEFINITION_CLASS ? "class" : "type";
}

static Str name_of(Run *run, const YamlNode *key)
{
    return str_lower(run, str_starts_with(key->text, STR("::")) ? str_skip(key->text, 2) : key->text);
}

/* The order of levels is chosen, and that of the files in a glob is an accident of their names. */
static bool are_rivals(const ClassText *first, const ClassText *second)
{
    bool same_file = first->pair->key->pos.source == second->pair->key->pos.source;
    return first->pair != second->pair && (same_file || (first->glob && first->glob == second->glob));
}

static void add_text(Run *run, Map *index, ClassText model, const YamlPair *pair)
{
    model.name = name_of(run, pair->key);
    model.pair = pair;
    ClassText *first = map_get(index, model.name);
    if (!first) {
        first = NEW(run, ClassText);
        *first = model;
        map_set(run, index, first->name, first);
    } else if (!first->rival && are_rivals(first, &model)) {
        first->rival = pair;
    }
}

/* As a step's key, or in a reference, these mean something else. */
static bool is_reserved(Str name)
{
    return yaml_step_is_modifier(name) || str_is(name, "class") || str_is(name, "node");
}

static int add_definition(Run *run, Map *index, ClassText model, const YamlPair *pair)
{
    TRY(yaml_expect(run, pair->key, YAML_KIND_SCALAR, text_format(run, "a %s's name", noun_of(model.kind))));
    if (!is_class_name(run, name_of(run, pair->key)))
        return error_set(run, pair->key->pos,
                         "'%.*s' cannot name a %s: use words of letters, digits and '_', joined by '::'",
                         STR_ARG(pair->key->text), noun_of(model.kind));
    if (model.kind == DEFINITION_DEFINE && is_reserved(name_of(run, pair->key)))
        return error_set(run, pair->key->pos, "'%.*s' is reserved, and cannot name a type",
                         STR_ARG(pair->key->text));
    add_text(run, index, model, pair);
    return 0;
}

static int add_definitions(Run *run, Map *index, ClassText model, const YamlPair *top)
{
    if (!top || yaml_is_null(top->value))
        return 0;
    const char *subject = text_format(run, "'%.*s'", STR_ARG(top->key->text));
    TRY(yaml_expect(run, top->value, YAML_KIND_MAP, subject));
    TRY(yaml_recover(run, model.errors, yaml_expect_map(run, top->value, subject)));
    FOR_EACH (pair, &top->value->pairs)
        TRY(yaml_recover(run, model.errors, add_definition(run, index, model, pair)));
    return 0;
}

static int add_classes(Run *run, Map *index, ClassText model, const YamlNode *root)
{
    model.kind = DEFINITION_CLASS;
    return add_definitions(run, index, model, yaml_find_definitions(root, YAML_CLASSES_KEY));
}

/* What may be data is indexed too, and no fault is found with it until a step uses it as a type. */
static int add_types(Run *run, YamlClasses *classes, ClassText model, const YamlNode *root)
{
    const YamlPair *top = yaml_find(root, value_text(YAML_TYPES_KEY));
    if (!top || top->value->kind != YAML_KIND_MAP)
        return 0;
    model.kind = DEFINITION_DEFINE;
    bool is_certain = yaml_holds_definitions(top);
    if (is_certain)
        TRY(add_definitions(run, &classes->types, model, top));
    FOR_EACH (pair, &top->value->pairs) {
        if (pair->key->kind != YAML_KIND_SCALAR || !is_class_name(run, name_of(run, pair->key)) ||
            is_reserved(name_of(run, pair->key)))
            continue;
        if (is_certain)
            map_set(run, &classes->certain_types, name_of(run, pair->key), NULL);
        else
            add_text(run, &classes->types, model, pair);
    }
    return 0;
}

static int index_site(Run *run, YamlClasses *classes)
{
    if (classes->site_is_indexed)
        return 0;
    Site *site = classes->site;
    HieraFileList files;
    TRY(hiera_files(run, site->hiera, facts_top_scope(site->facts), &files));
    FOR_EACH (entry, &files) {
        const HieraFile *file = *entry;
        if (file->error) {
            run->error = file->error;
            return -1;
        }
        if (!yaml_get(file->root, YAML_CLASSES_KEY) && !yaml_get(file->root, YAML_TYPES_KEY))
            continue;
        ClassText model = {.errors = classes->errors, .glob = file->glob};
        add_folder(run, &model.folders, str_c(run, path_parent(str_from(file->path))));
        add_folder(run, &model.folders, file->data_directory);
        add_folder(run, &model.folders,
                   site->options.hiera_config ? str_c(run, path_parent(str_from(site->options.hiera_config)))
                                              : site->options.hieradata);
        add_folder(run, &model.folders, path_beside_program(run, SHIPPED_FOLDER));
        TRY(add_classes(run, &classes->of_site, model, file->root));
        TRY(add_types(run, classes, model, file->root));
    }
    classes->site_is_indexed = true;
    return 0;
}

static int index_shipped_file(Run *run, YamlClasses *classes, Str file_name)
{
    if (map_has(&classes->shipped_files, file_name))
        return 0;
    const char *folder = path_beside_program(run, SHIPPED_FOLDER);
    const YamlNode *root = NULL;
    TRY(yaml_read_file(run, &(YamlFile){path_join(run, folder, str_c(run, file_name))}, &root));
    ClassText model = {.errors = classes->errors};
    add_folder(run, &model.folders, folder);
    TRY(add_classes(run, &classes->shipped, model, root));
    map_set(run, &classes->shipped_files, file_name, NULL);
    return 0;
}

static void report_rival(Run *run, const ClassText *class)
{
    SourcePos pos = class->rival->key->pos;
    const char *complaint = text_format(
        run, "the %s '%.*s' is already defined in this level, at %s, so this definition is never used",
        noun_of(class->kind), STR_ARG(class->name), pos_text(run, class->pair->key->pos));
    if (class->errors)
        yaml_recover(run, class->errors, error_set(run, pos, "%s", complaint));
    else
        log_warning_at(run, pos, "%s", complaint);
}

static int read_class(Run *run, const Map *index, Str name, const Node **ret_class)
{
    ClassText *class = map_get(index, name);
    if (!class)
        return 0;
    if (class->rival)
        report_rival(run, class);
    class->rival = NULL;
    TRY(yaml_definition_read(run, class, ret_class));
    return 1;
}

int yaml_classes_find(Run *run, YamlClasses *classes, Str name, const Node **ret_class)
{
    TRY(index_site(run, classes));
    return read_class(run, &classes->of_site, name, ret_class);
}

int yaml_types_find(Run *run, YamlClasses *classes, Str name, const Node **ret_type)
{
    TRY(index_site(run, classes));
    return read_class(run, &classes->types, name, ret_type);
}

int yaml_types_locate(Run *run, YamlClasses *classes, Str name, SourcePos *ret_pos)
{
    TRY(index_site(run, classes));
    if (!map_has(&classes->certain_types, name))
        return 0;
    const ClassText *type = map_get(&classes->types, name);
    *ret_pos = type->pair->key->pos;
    return 1;
}

int yaml_types_list(Run *run, YamlClasses *classes, StrList *names)
{
    TRY(index_site(run, classes));
    FOR_EACH (type, &classes->certain_types)
        vec_push(run, names, type->key);
    return 0;
}

/* agent::dns, and all below it, are in dns.yaml. */
int yaml_classes_find_shipped(Run *run, YamlClasses *classes, Str name, const Node **ret_class)
{
    if (!str_starts_with(name, STR(SHIPPED_PREFIX)) || !is_class_name(run, name))
        return 0;
    Str topic;
    str_cut(str_skip(name, strlen(SHIPPED_PREFIX)), STR("::"), &topic, &(Str){0});
    TRY(index_shipped_file(run, classes, str_concat(run, topic, STR(SHIPPED_EXTENSION))));
    return read_class(run, &classes->shipped, name, ret_class);
}

static int index_shipped(Run *run, YamlClasses *classes)
{
    StrList files;
    TRY(io_list_directory(run, AT_FDCWD, path_beside_program(run, SHIPPED_FOLDER), &files));
    FOR_EACH (file, &files)
        if (str_ends_with(*file, STR(SHIPPED_EXTENSION)))
            TRY(index_shipped_file(run, classes, *file));
    return 0;
}

int yaml_classes_list_shipped(Run *run, StrList *names)
{
    YamlClasses classes = {0};
    TRY(index_shipped(run, &classes));
    FOR_EACH (class, &classes.shipped)
        vec_push(run, names, class->key);
    return 0;
}

int yaml_classes_list(Run *run, YamlClasses *classes, StrList *names)
{
    TRY(index_site(run, classes));
    TRY(index_shipped(run, classes));
    FOR_EACH (class, &classes->of_site)
        vec_push(run, names, class->key);
    FOR_EACH (class, &classes->shipped)
        if (!map_has(&classes->of_site, class->key))
            vec_push(run, names, class->key);
    return 0;
}

bool yaml_classes_in_site(const YamlClasses *classes, Str name)
{
    return map_has(&classes->of_site, name);
}
