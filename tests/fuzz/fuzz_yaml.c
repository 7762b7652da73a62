/* The YAML and JSON readers. A tree that they give agrees with its values, and keeps to the limits. */
#include "yaml/yaml.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_tree(const YamlNode *node, size_t depth)
{
    if (depth + node->depth > YAML_DEPTH_MAX || node->nodes > YAML_EXPANDED_NODES_MAX)
        abort();
    if (node->kind == YAML_KIND_LIST) {
        if (node->items.count != node->value.array->count)
            abort();
        FOR_EACH (item, &node->items)
            check_tree(*item, depth + 1);
    } else if (node->kind == YAML_KIND_MAP) {
        if (node->pairs.count != node->value.hash->count)
            abort();
        FOR_EACH (pair, &node->pairs)
            check_tree(pair->value, depth + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"fuzz", {(const char *)data, size}};
    const YamlNode *root;
    for (int json = 0; json < 2; json++) {
        if ((json ? yaml_read_json(&run, &source, &root)
                  : yaml_read(&run, &source, &(YamlDoubtList){0}, &root)) < 0)
            error_render(&run, error_take(&run));
        else
            check_tree(root, 0);
    }
    return 0;
}
