/* to_yaml and parseyaml. libyaml lays the text out, as it does for Ruby; this file picks each scalar's style.
 */
#include "yaml/yaml.h"
#include "base/base64.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "catalog/stdlib/tables.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/regex.h"
#include "yaml/scalar.h"

#include <limits.h>
#include <math.h>
#include <yaml.h>

#define BINARY_TAG "tag:yaml.org,2002:binary"

typedef struct YamlText {
    Buf out;
    yaml_emitter_t emitter;
    StrList secrets; /* The strings that hold one. */
} YamlText;

typedef struct StyleRule {
    const char *pattern;
    yaml_scalar_style_t style;
} StyleRule;

/* The first that matches holds. Between them they quote what Ruby quotes, and what any reader of YAML 1.1 or
 * 1.2 would take for something else than text. */
static const StyleRule style_rules[] = {
    {"\\n(?!\\Z)", YAML_LITERAL_SCALAR_STYLE},
    {"\\A[yYnN]\\z|^[^[:word:]][^\"]*$", YAML_DOUBLE_QUOTED_SCALAR_STYLE},
    {"\\A0[0-9]+\\z|\\A(?=[0-9].*_)[\\hx_.:+-]+\\z|\\A[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}[Tt ]+[0-9]{1,2}:",
     YAML_SINGLE_QUOTED_SCALAR_STYLE},
};

static int take_output(void *context, unsigned char *bytes, size_t size)
{
    buf_add(context, (Str){(const char *)bytes, size});
    return 1;
}

/* `is_made` is what the event's initializer gave. */
static int emit(YamlText *yaml, yaml_event_t *event, bool is_made)
{
    if (is_made && yaml_emitter_emit(&yaml->emitter, event))
        return 0;
    return error_set(yaml->out.run, NO_POS, "cannot write YAML: %s",
                     yaml->emitter.problem ?: "out of memory");
}

static int emit_scalar(YamlText *yaml, const char *tag, Str text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    if (text.len > INT_MAX)
        return error_set(yaml->out.run, NO_POS, "a string of %zu bytes is too long for YAML", text.len);
    return emit(yaml, &event,
                yaml_scalar_event_initialize(&event, NULL, (yaml_char_t *)tag,
                                             (yaml_char_t *)str_c(yaml->out.run, text), (int)text.len, !tag,
                                             !tag, style));
}

static int emit_string(YamlText *yaml, Str text)
{
    Run *run = yaml->out.run;
    if (secrets_found_in(run, text))
        vec_push(run, &yaml->secrets, text);
    if (!utf8_is_valid(text))
        return emit_scalar(yaml, BINARY_TAG, base64_text(run, text, BASE64_STRICT),
                           YAML_LITERAL_SCALAR_STYLE);
    for (size_t i = 0; i < COUNT_OF(style_rules); i++) {
        int matches = regex_matches(run, str_from(style_rules[i].pattern), text, NULL);
        if (matches)
            return matches < 0 ? -1 : emit_scalar(yaml, NULL, text, style_rules[i].style);
    }
    const char *doubt = NULL;
    bool is_text = yaml_scalar_guess(run, text, &doubt).kind == VALUE_STRING && !doubt;
    return emit_scalar(yaml, NULL, text, is_text ? YAML_PLAIN_SCALAR_STYLE : YAML_SINGLE_QUOTED_SCALAR_STYLE);
}

static int emit_value(YamlText *yaml, Value value);

static int emit_array(YamlText *yaml, const Array *array)
{
    yaml_event_t event;
    TRY(emit(yaml, &event,
             yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE)));
    FOR_EACH (item, array)
        TRY(emit_value(yaml, *item));
    return emit(yaml, &event, yaml_sequence_end_event_initialize(&event));
}

static int emit_hash(YamlText *yaml, const Hash *hash)
{
    yaml_event_t event;
    TRY(emit(yaml, &event,
             yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE)));
    FOR_EACH (entry, hash) {
        TRY(entry->key.kind == VALUE_UNDEF ? emit_scalar(yaml, NULL, STR("null"), YAML_PLAIN_SCALAR_STYLE)
                                           : emit_value(yaml, entry->key));
        TRY(emit_value(yaml, entry->value));
    }
    return emit(yaml, &event, yaml_mapping_end_event_initialize(&event));
}

static int emit_value(YamlText *yaml, Value value)
{
    Run *run = yaml->out.run;
    TRY(run_check_stack(run, NO_POS));
    value = value_unwrap(value);
    if (value.kind == VALUE_ARRAY)
        return emit_array(yaml, value.array);
    if (value.kind == VALUE_HASH)
        return emit_hash(yaml, value.hash);
    if (value.kind == VALUE_STRING)
        return emit_string(yaml, value.string);
    if (value.kind != VALUE_UNDEF && value.kind != VALUE_BOOLEAN && !value_is_number(value))
        return error_set(run, NO_POS, "a %s cannot be written as YAML; make a String of it",
                         value_kind_name(value));
    Str text;
    TRY(format_text(run, value, &text));
    if (value.kind == VALUE_FLOAT && !isfinite(value.real))
        text = str_from(isnan(value.real) ? ".nan" : value.real > 0 ? ".inf" : "-.inf");
    return emit_scalar(yaml, NULL, text, YAML_PLAIN_SCALAR_STYLE);
}

static int emit_document(YamlText *yaml, Value data)
{
    yaml_event_t event;
    TRY(emit(yaml, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING)));
    TRY(emit(yaml, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 0)));
    TRY(emit_value(yaml, data));
    TRY(emit(yaml, &event, yaml_document_end_event_initialize(&event, 1)));
    return emit(yaml, &event, yaml_stream_end_event_initialize(&event));
}

static int option(const Call *call, const char *name, int fallback)
{
    Value options = call_argument(call, 1);
    const Value *value = options.kind == VALUE_HASH ? hash_get_text(options.hash, name) : NULL;
    return value ? (int)value->integer : fallback;
}

static int call_to_yaml(Run *run, const Call *call, Value *ret_value)
{
    YamlText yaml = {.out = {.run = run}};
    if (!yaml_emitter_initialize(&yaml.emitter))
        return error_set(run, NO_POS, "cannot write YAML: out of memory");
    yaml_emitter_set_output(&yaml.emitter, take_output, &yaml.out);
    yaml_emitter_set_unicode(&yaml.emitter, 1);
    yaml_emitter_set_indent(&yaml.emitter, option(call, "indentation", 2));
    yaml_emitter_set_width(&yaml.emitter, option(call, "line_width", 0));
    int result = emit_document(&yaml, call_argument(call, 0));
    yaml_emitter_delete(&yaml.emitter);
    TRY(result);

    Str text = buf_str(&yaml.out);
    FOR_EACH (secret, &yaml.secrets)
        stdlib_keep_secret(run, *secret, text);
    return stdlib_give_document(run, call_argument(call, 0), text, ret_value);
}

static int call_parseyaml(Run *run, const Call *call, Value *ret_value)
{
    Source *source = NEW(run, Source);
    *source = (Source){.path = "", .text = utf8_skip_bom(call_text(call, 0)), .secret = true};
    const YamlNode *root = NULL;
    int result = yaml_read(run, source, NULL, &root);
    if (result < 0) {
        const Error *fault = error_take(run);
        error_set(run, NO_POS, "parseyaml: line %u of the text: %s", fault->pos.line, fault->message);
    }
    return stdlib_give_parsed(run, call, result, result < 0 ? &UNDEF : &root->value, ret_value);
}

const Function stdlib_yaml_functions[] = {
    {"to_yaml",
     "$data, Struct[{Optional[indentation] => Integer[2, 9], Optional[line_width] => Integer[-1, -1]}] "
     "$options = {}",
     call_to_yaml},
    {"parseyaml", "String $text, $default = undef", call_parseyaml},
    {0},
};
