/* What the parts of the reader share. */
#include "catalog/yaml/reader.h"

#include "lang/parser.h"

#include <ctype.h>

int yaml_recover(Run *run, ErrorList *errors, int result)
{
    if (result >= 0 || !errors)
        return result;
    vec_push(run, errors, error_take(run));
    return 0;
}

int yaml_expect_map(Run *run, const YamlNode *node, const char *subject)
{
    TRY(yaml_expect(run, node, YAML_KIND_MAP, subject));
    const YamlNode *key = node->repeated_key;
    if (key)
        return error_set(run, key->pos, "duplicate key '%.*s' in %s",
                         STR_ARG(key->kind == YAML_KIND_SCALAR ? key->text : STR("?")), subject);
    return 0;
}

const Node *yaml_embed(Run *run, SourcePos pos, Evaluate evaluate_node, const void *data)
{
    Node *node = node_new(run, NODE_EMBEDDED, pos);
    node->embedded.evaluate = evaluate_node;
    node->embedded.data = data;
    return node;
}

int yaml_parse_expression(Run *run, const YamlNode *scalar, const char *subject, const Node **ret_node)
{
    TRY(yaml_expect(run, scalar, YAML_KIND_SCALAR, subject));
    if (str_starts_with(scalar->text, STR("%{")))
        return error_set(run, scalar->pos, "%s is a Puppet expression: write $name, not %%{name}", subject);
    SourcePos start = scalar->pos;
    start.column += !scalar->plain;
    if (parse_expression(run, scalar->text, start, ret_node) < 0)
        return error_wrap(run, scalar->pos, "in %s", subject);
    return 0;
}

bool yaml_next_name(Str *rest, Str opening, Str *ret_name)
{
    if (!str_cut(*rest, opening, &(Str){0}, rest))
        return false;
    while (rest->len > 0 && (rest->ptr[0] == ' ' || rest->ptr[0] == '{'))
        *rest = str_skip(*rest, 1);
    size_t end = 0;
    while (end < rest->len && (isalnum((unsigned char)rest->ptr[end]) || rest->ptr[end] == '_'))
        end++;
    *ret_name = str_slice(*rest, 0, end);
    *rest = str_skip(*rest, end);
    return true;
}
