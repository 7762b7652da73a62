/* What the parts of the reader share. */
#include "catalog/yaml/reader.h"

#include "base/suggest.h"
#include "catalog/eval/embedded.h"
#include "hiera/hiera.h"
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

/* If the current error is about an undefined name, adds the nearest variable to it. */
static int suggest_variable(Run *run, const Scope *scope, const YamlNode *scalar)
{
    Str message = str_from(run->error->message), rest = message;
    Suggestion nearest = {0};
    if (!str_starts_with(message, STR("'%{")) || !yaml_next_name(&rest, STR("%{"), &nearest.typed))
        return -1;
    StrList names = scope_names(run, scope);
    FOR_EACH (name, &names)
        suggest_consider(&nearest, *name);
    bool is_known = str_list_has(&names, nearest.typed);
    return error_set(run, scalar->pos, "%s%s", message.ptr, is_known ? "" : suggest_text(run, &nearest));
}

int yaml_interpolate(Run *run, Scope *scope, const YamlNode *scalar, Value *ret_value)
{
    HieraReadList reads = {0};
    if (hiera_interpolate(run, scope->compiler->site->hiera, scope_variables(scope), scalar, &reads,
                          ret_value) < 0)
        return suggest_variable(run, scope, scalar);
    FOR_EACH (read, &reads)
        vec_push(run, &scope->resource->reads, (DataRead){read->key, read->pos});
    return 0;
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
