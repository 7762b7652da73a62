/* Dotted keys, `%{...}`, merges and globs. The input is a YAML map, whose keys are both the variables and the
 * data. */
#include "hiera/glob.h"
#include "hiera/interpolate.h"
#include "hiera/merge.h"
#include "lang/dotted_key.h"
#include "scratch.h"

#define KEYS_MAX 8
/* Each pair of braces multiplies the work. */
#define GLOB_SIZE_MAX 32
/* Most of a lookup's allowance counts as spent, so that runaway input ends soon. */
#define VALUES_LEFT 20000
#define BYTES_LEFT MIB

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int get_variable(UNUSED Run *run, void *root, Str name, Value *ret_value)
{
    const YamlPair *pair = yaml_find(root, value_string(name));
    if (pair)
        *ret_value = pair->value->value;
    return pair != NULL;
}

static int look_up(Run *run, Interpolation *interpolation, Str text, Value *ret_value)
{
    DottedKey key;
    TRY(dotted_key_parse(run, text, &key));
    const YamlPair *pair = yaml_find(interpolation->context, value_string(key.root));
    if (!pair)
        return 0;
    Resolving link = {.name = text};
    Value root;
    TRY(interpolation_enter(run, interpolation, &link));
    int result = interpolate_data(run, interpolation, pair->value, &root);
    interpolation_leave(interpolation);
    return result < 0 ? -1 : dotted_key_dig(run, &key, root, ret_value);
}

static void merge_values(Run *run, const YamlNode *root)
{
    Strategy strategy;
    if (!yaml_get(root, "merge") || strategy_parse(run, yaml_get(root, "merge")->value, &strategy) < 0)
        return;
    Merger merger = {&strategy, root->pairs.count};
    for (size_t i = 0; i < MIN_OF(root->pairs.count, KEYS_MAX); i++)
        merger_add(run, &merger, root->pairs.items[i].value->value);
}

/* Without a dot it cannot leave the folder. */
static void expand_glob(Run *run, const YamlNode *glob)
{
    if (!glob || glob->kind != YAML_KIND_SCALAR || glob->text.len > GLOB_SIZE_MAX ||
        str_has_nul(glob->text) || str_contains(glob->text, STR(".")))
        return;
    scratch_write(run, "file", STR(""));
    glob_expand(run, str_format(run, "%s/%.*s", scratch_folder(), STR_ARG(glob->text)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"fuzz", {(const char *)data, size}};
    const YamlNode *root;
    if (yaml_read(&run, &source, NULL, &root) < 0 || root->kind != YAML_KIND_MAP || root->nodes > VALUES_LEFT)
        return 0;

    Variables variables = {get_variable, (void *)root};
    Interpolation interpolation = {variables,
                                   variables,
                                   look_up,
                                   (void *)root,
                                   .values = INTERPOLATION_VALUES_MAX - VALUES_LEFT,
                                   .bytes = INTERPOLATION_SIZE_MAX - BYTES_LEFT};
    for (size_t i = 0; i < MIN_OF(root->pairs.count, KEYS_MAX); i++) {
        const YamlNode *node = root->pairs.items[i].value;
        interpolate_data(&run, &interpolation, node, &(Value){0});
        if (node->kind == YAML_KIND_SCALAR)
            interpolate_step(&run, &interpolation, node->text, &(Value){0});
    }
    merge_values(&run, root);
    expand_glob(&run, yaml_get(root, "glob"));
    return 0;
}
