/* Finds where each YAML class is written. */
#include "catalog/yaml/classes.h"

#include "base/io.h"
#include "base/path.h"
#include "catalog/yaml/reader.h"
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
    Map of_site, shipped; /* From a name to its ClassText. */
    Map shipped_files;    /* Those that have been read. */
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

static void add_template_folder(Run *run, TextList *folders, const char *folder)
{
    if (!folder || text_list_has(folders, folder))
        return;
    vec_push(run, folders, path_join(run, folder, "templates"));
    vec_push(run, folders, folder);
}

static int add_class(Run *run, Map *index, ClassText model, const YamlPair *pair)
{
    TRY(yaml_expect(run, pair->key, YAML_KIND_SCALAR, "a class's name"));
    Str written = pair->key->text;
    model.name = str_lower(run, str_starts_with(written, STR("::")) ? str_skip(written, 2) : written);
    model.pair = pair;
    if (!is_class_name(run, model.name))
        return error_set(run, pair->key->pos,
                         "'%.*s' cannot name a class: use words of letters, digits and '_', joined by '::'",
                         STR_ARG(written));
    if (!map_has(index, model.name)) {
        ClassText *class = NEW(run, ClassText);
        *class = model;
        map_set(run, index, class->name, class);
    }
    return 0;
}

static int add_classes(Run *run, Map *index, ClassText model, const YamlNode *root)
{
    const YamlNode *definitions = yaml_get(root, YAML_CLASSES_KEY);
    if (!definitions || yaml_is_null(definitions))
        return 0;
    TRY(yaml_expect(run, definitions, YAML_KIND_MAP, "'" YAML_CLASSES_KEY "'"));
    if (definitions->repeated_key)
        TRY(yaml_recover(run, model.errors, yaml_expect_map(run, definitions, "'" YAML_CLASSES_KEY "'")));
    FOR_EACH (pair, &definitions->pairs)
        TRY(yaml_recover(run, model.errors, add_class(run, index, model, pair)));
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
        if (!yaml_get(file->root, YAML_CLASSES_KEY))
            continue;
        ClassText model = {.errors = classes->errors};
        add_template_folder(run, &model.template_folders, str_c(run, path_parent(str_from(file->path))));
        add_template_folder(run, &model.template_folders, file->data_directory);
        add_template_folder(run, &model.template_folders,
                            site->options.hiera_config
                                ? str_c(run, path_parent(str_from(site->options.hiera_config)))
                                : site->options.hieradata);
        add_template_folder(run, &model.template_folders, path_beside_program(run, SHIPPED_FOLDER));
        TRY(add_classes(run, &classes->of_site, model, file->root));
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
    add_template_folder(run, &model.template_folders, folder);
    TRY(add_classes(run, &classes->shipped, model, root));
    map_set(run, &classes->shipped_files, file_name, NULL);
    return 0;
}

static int read_class(Run *run, const Map *index, Str name, const Node **ret_class)
{
    const ClassText *class = map_get(index, name);
    if (!class)
        return 0;
    TRY(yaml_definition_read(run, class, ret_class));
    return 1;
}

int yaml_classes_find(Run *run, YamlClasses *classes, Str name, const Node **ret_class)
{
    TRY(index_site(run, classes));
    return read_class(run, &classes->of_site, name, ret_class);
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
