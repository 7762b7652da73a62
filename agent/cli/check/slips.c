#include "cli/check/slips.h"

#include "base/suggest.h"
#include "cli/check/data.h"

#define TYPO_DISTANCE_MAX 2

static size_t pair_count(const YamlNode *node)
{
    return node && node->kind == YAML_KIND_MAP ? node->pairs.count : 0;
}

/* A script may set a variable of the same name, and an expression may hold a string. */
static void check_text(Report *report, Subject *subject, const YamlNode *parameters, const YamlNode *text)
{
    static const char *const brackets[][2] = {{"${", "}"}, {"{{", "}}"}};
    Run *run = report->run;
    for (size_t i = 0; i < COUNT_OF(brackets) && !str_contains(text->text, STR("%{=")); i++) {
        for (Str rest = text->text, inside; str_cut(rest, str_from(brackets[i][0]), &(Str){0}, &rest) &&
                                            str_cut(rest, str_from(brackets[i][1]), &inside, &rest);) {
            Str name = str_trim(inside);
            if ((yaml_find(parameters, value_string(name)) || str_is(name, "item")) &&
                !str_contains(text->text, str_concat(run, name, STR("="))) &&
                !str_starts_with(text->text, STR("#!")))
                report_warning(report, subject, run, text->pos,
                               str_format(run, "'%s%.*s%s' stays as it is; for the value, write %%{%.*s}",
                                          brackets[i][0], STR_ARG(inside), brackets[i][1], STR_ARG(name)));
        }
    }
}

/* What a step with commands holds is looked at when it is compiled. */
static void check_step(Report *report, Subject *subject, const YamlNode *parameters, const YamlNode *step)
{
    for (size_t i = 0; i < pair_count(step); i++) {
        const YamlNode *attributes = step->pairs.items[i].value;
        if (yaml_get(attributes, "command") || !yaml_get(attributes, "title"))
            continue;
        FOR_EACH (attribute, &attributes->pairs)
            if (attribute->value->kind == YAML_KIND_SCALAR)
                check_text(report, subject, parameters, attribute->value);
    }
}

void slips_in_steps(Report *report, Subject *subject, const HieraFile *file)
{
    for (size_t i = 0; i < pair_count(file->root); i++) {
        const YamlPair *top = &file->root->pairs.items[i];
        for (size_t j = 0; yaml_holds_definitions(top) && j < pair_count(top->value); j++) {
            const YamlNode *definition = top->value->pairs.items[j].value,
                           *steps = yaml_get(definition, "steps");
            if (steps && steps->kind == YAML_KIND_LIST)
                FOR_EACH (step, &steps->items)
                    check_step(report, subject, yaml_get(definition, "parameters"), *step);
        }
    }
}

/* From the name of each parameter to the StrList of the classes that have it. */
static Map index_parameters(Run *run, const HieraFileList *files)
{
    Map owners = {0};
    FOR_EACH (file, files) {
        const YamlNode *classes = yaml_get((*file)->root, YAML_CLASSES_KEY);
        for (size_t i = 0; i < pair_count(classes); i++) {
            const YamlPair *class = &classes->pairs.items[i];
            const YamlNode *parameters = yaml_get(class->value, "parameters");
            for (size_t j = 0; class->key->kind == YAML_KIND_SCALAR && j < pair_count(parameters); j++) {
                const YamlNode *name = parameters->pairs.items[j].key;
                if (name->kind != YAML_KIND_SCALAR)
                    continue;
                if (!map_has(&owners, name->text))
                    map_set(run, &owners, name->text, NEW(run, StrList));
                vec_push(run, (StrList *)map_get(&owners, name->text), class->key->text);
            }
        }
    }
    return owners;
}

void slips_in_class_names(Report *report, Subject *subject, const HieraFileList *files, const Map *classes)
{
    Run *run = report->run;
    Map owners = index_parameters(run, files);
    FOR_EACH (file, files) {
        for (size_t i = 0; i < pair_count((*file)->root); i++) {
            const YamlNode *key = (*file)->root->pairs.items[i].key;
            Suggestion nearest = {.typed = check_class_of_key(key)};
            if (nearest.typed.len == 0 || map_has(classes, nearest.typed))
                continue;
            const StrList *candidates =
                map_get(&owners, str_skip(key->text, nearest.typed.len + strlen("::")));
            for (size_t j = 0; candidates && j < candidates->count; j++)
                suggest_consider(&nearest, candidates->items[j]);
            if (nearest.best.len && nearest.distance > 0 && nearest.distance <= TYPO_DISTANCE_MAX &&
                !check_is_named_in_data(run, files, key->text))
                report_warning(report, subject, run, key->pos,
                               str_format(run, "there is no class '%.*s'%s", STR_ARG(nearest.typed),
                                          suggest_text(run, &nearest)));
        }
    }
}
