#include "catalog/classifier.h"

#include "base/path.h"
#include "sys/inputs.h"
#include "sys/spawn.h"
#include "sys/trust.h"
#include "yaml/yaml.h"

/* One that is written in Ruby may give its keys as symbols. */
static const YamlNode *part_of(Run *run, const YamlNode *answer, const char *name)
{
    return yaml_get_set(answer, name) ?: yaml_get_set(answer, text_format(run, ":%s", name));
}

static int expect_name(Run *run, const YamlNode *node, const char *subject)
{
    if (node->value.kind != VALUE_STRING || node->value.string.len == 0 || str_has_nul(node->value.string))
        return error_set(run, node->pos, "%s must be a name", subject);
    return 0;
}

static int read_variables(Run *run, const YamlNode *map, const char *subject, Hash *variables)
{
    TRY(yaml_expect(run, map, YAML_KIND_MAP, subject));
    FOR_EACH (pair, &map->pairs) {
        TRY(expect_name(run, pair->key, "a parameter"));
        hash_set(run, variables, pair->key->value, pair->value->value);
    }
    return 0;
}

static int add_class(Run *run, const YamlNode *name, const YamlNode *parameters, Hash *classes)
{
    Hash *given = NEW(run, Hash);

    TRY(expect_name(run, name, "a class"));
    bool is_bare = !parameters || !value_is_true(parameters->value) ||
                   value_identical(parameters->value, value_text("")) ||
                   (parameters->kind == YAML_KIND_LIST && parameters->items.count == 0);
    if (!is_bare)
        TRY(read_variables(run, parameters, "the parameters of a class", given));
    hash_set(run, classes, name->value, value_hash(given));
    return 0;
}

static int read_classes(Run *run, const YamlNode *node, Hash *classes)
{
    if (node->kind == YAML_KIND_LIST) {
        FOR_EACH (name, &node->items)
            TRY(add_class(run, *name, NULL, classes));
        return 0;
    }
    TRY(yaml_expect(run, node, YAML_KIND_MAP, "'classes', unless it is a list,"));
    FOR_EACH (pair, &node->pairs)
        TRY(add_class(run, pair->key, pair->value, classes));
    return 0;
}

int classifier_parse(Run *run, const Source *answer, Classification *ret_classification)
{
    Classification read = {.pos = {.source = answer}};
    const YamlNode *root, *part;

    TRY(yaml_read(run, answer, NULL, &root));
    TRY(yaml_expect(run, root, YAML_KIND_MAP, "a classifier's answer"));
    if ((part = part_of(run, root, "classes")))
        TRY(read_classes(run, part, &read.classes));
    if ((part = part_of(run, root, "parameters")))
        TRY(read_variables(run, part, "'parameters'", &read.parameters));
    if ((part = part_of(run, root, "environment"))) {
        TRY(expect_name(run, part, "'environment'"));
        read.environment = str_c(run, part->value.string);
    }
    *ret_classification = read;
    return 0;
}

int classifier_ask(Run *run, const char *command, Str node, Classification *ret_classification)
{
    Command asking = {.capture = CAPTURE_STDOUT, .timeout_ms = CLASSIFIER_TIMEOUT_MS};
    CommandResult result;

    for (Str rest = str_from(command), word; str_next_word(&rest, &word);)
        vec_push(run, &asking.argv, str_c(run, word));
    if (asking.argv.count == 0 || !path_is_absolute(str_from(asking.argv.items[0])))
        return error_set(run, NO_POS, "with node_terminus = exec, external_nodes must be an absolute path");
    const char *program = asking.argv.items[0];
    vec_push(run, &asking.argv, str_c(run, node));
    if (trust_check(run, program) < 0 || spawn_check(run, &asking, &result) < 0)
        return error_wrap(run, NO_POS, "cannot classify the node '%.*s'", STR_ARG(node));
    if (str_trim(result.data).len == 0)
        return error_set(run, NO_POS, "cannot classify the node '%.*s': '%s' printed nothing", STR_ARG(node),
                         program);

    Source *answer = NEW(run, Source);
    *answer =
        (Source){.path = text_format(run, "the answer of %s", program), .text = result.data, .secret = true};
    inputs_note_answer(run, answer->path, result.data);
    return classifier_parse(run, answer, ret_classification);
}
