/* JSON as a YamlNode tree. Jansson judges the text and reads each scalar, but keeps no places, so the
 * brackets of the valid text are followed here. */
#include "base/utf8.h"
#include "lang/value_json.h"
#include "yaml/builder.h"

#include <string.h>

#define JSON_FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL)

static int check_syntax(Run *run, const Source *source)
{
    json_error_t fault;
    json_auto_t *json = json_loadb(source->text.ptr, source->text.len, JSON_FLAGS, &fault);
    if (json)
        return 0;
    Str problem = str_from(fault.text);
    if (source->secret)
        str_cut(problem, STR(" near "), &problem, &(Str){0});
    SourcePos pos = {source, (uint32_t)MAX_OF(fault.line, 1), (uint32_t)MAX_OF(fault.column, 1)};
    return error_set(run, pos, "invalid JSON: %.*s", STR_ARG(problem));
}

static int read_scalar(YamlBuilder *builder, Str rest, SourcePos pos, size_t *ret_size)
{
    json_error_t end;
    json_auto_t *json = json_loadb(rest.ptr, rest.len, JSON_FLAGS | JSON_DISABLE_EOF_CHECK, &end);
    if (!json)
        return error_set(builder->run, pos, "invalid JSON");
    Value value;
    TRY(value_from_json(builder->run, json, &value));
    *ret_size = (size_t)end.position;
    YamlNode *node = yaml_builder_scalar(
        builder, pos, value.kind == VALUE_STRING ? value.string : str_slice(rest, 0, *ret_size), value);
    node->plain = value.kind != VALUE_STRING;
    return yaml_builder_add(builder, node, pos, false);
}

int yaml_read_json(Run *run, const Source *source, const YamlNode **ret_root)
{
    YamlBuilder builder = {.run = run};
    SourcePos pos = {source, 1, 1};
    if (str_trim(source->text).len == 0) {
        *ret_root = yaml_builder_scalar(&builder, pos, STR(""), UNDEF);
        return 0;
    }
    TRY(check_syntax(run, source));

    for (Str rest = source->text; rest.len > 0;) {
        char next = rest.ptr[0];
        size_t size = 1;
        if (next == '[' || next == '{')
            TRY(yaml_builder_open(&builder, next == '[' ? YAML_KIND_LIST : YAML_KIND_MAP, pos,
                                  &(const YamlNode *){0}));
        else if (next == ']' || next == '}')
            yaml_builder_close(&builder);
        else if (!strchr(" \t\r\n,:", next))
            TRY(read_scalar(&builder, rest, pos, &size));
        pos.line += next == '\n';
        pos.column = next == '\n' ? 1 : pos.column + (uint32_t)utf8_length(str_slice(rest, 0, size));
        rest = str_skip(rest, size);
    }
    *ret_root = builder.root;
    return 0;
}
