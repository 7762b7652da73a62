/* The values in a class. YAML would guess a scalar's type from its looks; here what takes the value decides,
 * so that `mode: 0600` and `content: no` are text. */
#include "base/log.h"
#include "catalog/eval/evaluate.h"
#include "catalog/yaml/text.h"
#include "lang/format.h"

#include <string.h>

#define MODE_DIGITS 4

/* What becomes of a scalar that YAML takes for a number or a boolean. */
typedef enum Typing {
    TYPING_TEXT,
    TYPING_EXACT,    /* It keeps that type if it prints as it was written: 80 and true, but not 0644 or no. */
    TYPING_SWITCHES, /* The same, and yes, no, on and off are booleans. */
    TYPING_SETTING,  /* The same, and it warns of a fraction that becomes text. */
    TYPING_DATA,     /* As in hieradata. */
} Typing;

typedef struct Use {
    const YamlNode *yaml;
    const ParamSpec *spec; /* Of an attribute. */
    Str name;              /* These two, of a parameter. */
    const Node *type;
} Use;

static int open_use(Run *run, Scope *scope, const Node *node, NodeList *parts)
{
    const Use *use = node->embedded.data;
    return yaml_text_open(run, scope, use->yaml, parts);
}

static const Node *embed_use(Run *run, Evaluate evaluate_node, Use use)
{
    Use *kept = NEW(run, Use);
    *kept = use;
    Node *node = (Node *)yaml_embed(run, use.yaml->pos, evaluate_node, kept);
    node->embedded.open = open_use;
    return node;
}

static bool has_switches(Typing typing)
{
    return typing == TYPING_SWITCHES || typing == TYPING_SETTING;
}

static int read_scalar(Run *run, Scope *scope, const YamlNode *node, Typing typing, Value *ret_value)
{
    if (node->interpolates)
        return yaml_interpolate(run, scope, node, ret_value);
    Value value = node->value;
    bool keeps = value.kind == VALUE_UNDEF || typing == TYPING_DATA ||
                 (has_switches(typing) && value.kind == VALUE_BOOLEAN);
    if (!keeps && typing != TYPING_TEXT && value.kind != VALUE_STRING) {
        Str printed;
        TRY(format_text(run, value, &printed));
        keeps = str_equal(printed, node->text);
        if (!keeps && typing == TYPING_SETTING && value.kind == VALUE_FLOAT)
            log_warning(run, "%s: %.*s is written as text; write %.*s for the number, or put it in quotes",
                        pos_text(run, node->pos), STR_ARG(node->text), STR_ARG(printed));
    }
    *ret_value = keeps ? value : value_string(node->text);
    return 0;
}

static int read_value(Run *run, Scope *scope, const YamlNode *node, Typing typing, Value *ret_value);

static int read_map(Run *run, Scope *scope, const YamlNode *node, Typing typing, Value *ret_value)
{
    Hash *hash = NEW(run, Hash);
    TRY(yaml_expect_map(run, node, "this map"));
    FOR_EACH (pair, &node->pairs) {
        HashEntry entry;
        TRY(read_value(run, scope, pair->key, has_switches(typing) ? TYPING_EXACT : typing, &entry.key));
        TRY(read_value(run, scope, pair->value, typing, &entry.value));
        hash_set(run, hash, entry.key, entry.value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int read_value(Run *run, Scope *scope, const YamlNode *node, Typing typing, Value *ret_value)
{
    if (node->kind == YAML_KIND_SCALAR)
        return read_scalar(run, scope, node, typing, ret_value);
    if (node->kind == YAML_KIND_MAP)
        return read_map(run, scope, node, typing, ret_value);
    Array *array = NEW(run, Array);
    FOR_EACH (item, &node->items) {
        Value value;
        TRY(read_value(run, scope, *item, typing, &value));
        vec_push(run, array, value);
    }
    *ret_value = value_array(array);
    return 0;
}

/* `prefix` and one scalar, as a string that is Sensitive if the scalar is. Undef is empty. */
static int as_word(Run *run, Str prefix, Value value, SourcePos pos, const char *subject, Value *ret_word)
{
    Value plain = value_unwrap(value);
    if (plain.kind == VALUE_ARRAY || plain.kind == VALUE_HASH)
        return error_set(run, pos, "%s must be one value, not %s", subject,
                         plain.kind == VALUE_ARRAY ? "a list" : "a map");
    Str text;
    TRY(format_text(run, plain, &text));
    Value word = value_string(str_concat(run, prefix, text));
    *ret_word = value.kind == VALUE_SENSITIVE ? value_sensitive(run, word) : word;
    return 0;
}

/* As in `[test -f /a, test -f /b]`, which in Puppet is two guards, and in `[ -f /a ]`. */
static bool is_command_line(const YamlNode *program)
{
    Str first;
    return program->kind == YAML_KIND_SCALAR && !program->interpolates &&
           str_cut(program->text, STR(" "), &first, &(Str){0}) && !str_contains(first, STR("/"));
}

static int read_argument_vector(Run *run, Scope *scope, const YamlNode *list, Value *ret_value)
{
    if (list->items.count > 0 && is_command_line(list->items.items[0]))
        return error_set(run, list->pos,
                         "a list is one program and its arguments, and '%.*s' is no program's name; write "
                         "shell text in quotes, and join several commands with && or ||",
                         STR_ARG(list->items.items[0]->text));
    Array *words = NEW(run, Array);
    FOR_EACH (item, &list->items) {
        Value word;
        TRY(read_value(run, scope, *item, TYPING_TEXT, &word));
        if (yaml_is_null(*item))
            word = value_string((*item)->text);
        TRY(as_word(run, STR(""), word, (*item)->pos, "an argument", &word));
        vec_push(run, words, word);
    }
    *ret_value = value_array(words);
    return 0;
}

/* An attribute that takes several commands gets an array of them, since a flat array would be several. */
static int read_command(Run *run, Scope *scope, const ParamSpec *spec, const YamlNode *node, Value *ret_value)
{
    if (node->kind == YAML_KIND_MAP)
        return error_set(run, node->pos,
                         "'%s' must be text or a list of arguments, not a map; quote it if it holds ': '",
                         spec->name);
    if (node->kind == YAML_KIND_SCALAR) {
        *ret_value = value_string(node->text);
        return 0;
    }
    if (node->items.count == 0)
        return error_set(run, node->pos, "'%s' is an empty list, which names no program", spec->name);
    if (!(spec->flags & PARAM_LIST))
        return read_argument_vector(run, scope, node, ret_value);

    Array *commands = NEW(run, Array);
    bool several = node->items.items[0]->kind == YAML_KIND_LIST;
    for (size_t i = 0; i < (several ? node->items.count : 1); i++) {
        const YamlNode *list = several ? node->items.items[i] : node;
        Value command;
        TRY(yaml_expect(run, list, YAML_KIND_LIST, "each of several commands"));
        TRY(read_argument_vector(run, scope, list, &command));
        vec_push(run, commands, command);
    }
    *ret_value = value_array(commands);
    return 0;
}

/* From a map to Puppet's list of NAME=value. */
static int list_environment(Run *run, const Hash *variables, SourcePos pos, Value *ret_value)
{
    Array *list = NEW(run, Array);
    FOR_EACH (variable, variables) {
        Str name = variable->key.kind == VALUE_STRING ? variable->key.string : STR("");
        if (name.len == 0 || str_contains(name, STR("=")))
            return error_set(run, pos, "%s cannot name an environment variable",
                             format_for_message(run, variable->key));
        Value entry;
        TRY(as_word(run, str_concat(run, name, STR("=")), variable->value, pos,
                    text_format(run, "the environment variable '%.*s'", STR_ARG(name)), &entry));
        vec_push(run, list, entry);
    }
    *ret_value = value_array(list);
    return 0;
}

static bool is_octal(Run *run, Str text)
{
    return text.len > 0 && strspn(str_c(run, text), "01234567") == text.len;
}

/* 600, 0600 and 0o600 are one mode. */
static Value normal_mode(Run *run, Str text)
{
    Str digits = str_starts_with(text, STR("0o")) ? str_skip(text, 2) : text;
    if (!is_octal(run, digits))
        return value_string(text);
    return value_string(str_concat(run, str_slice(STR("0000"), digits.len, MODE_DIGITS), digits));
}

/* Exec['reload'] is Exec[reload]. */
static Value normal_reference(Run *run, Str text)
{
    Str type, title;
    bool quoted = str_cut(text, STR("["), &type, &title) &&
                  ((str_starts_with(title, STR("'")) && str_ends_with(title, STR("']"))) ||
                   (str_starts_with(title, STR("\"")) && str_ends_with(title, STR("\"]"))));
    if (!quoted || title.len < strlen("'']"))
        return value_string(text);
    return value_string(str_concat(run, str_slice(text, 0, type.len + 1),
                                   str_concat(run, str_slice(title, 1, title.len - 2), STR("]"))));
}

static bool is_choice(Run *run, const ParamSpec *spec, Str text)
{
    StrList choices = str_split(run, str_from(spec->choices), STR("|"));
    return str_list_has(&choices, text);
}

static Typing typing_of(Run *run, const ParamSpec *spec, const YamlNode *node)
{
    if (spec->flags & PARAM_DATA)
        return TYPING_SETTING;
    switch (spec->kind) {
    case PARAM_BOOLEAN:
        return TYPING_SWITCHES;
    case PARAM_ENUM:
        if (node->value.kind != VALUE_BOOLEAN)
            return TYPING_TEXT;
        return is_choice(run, spec, STR("true")) && !is_choice(run, spec, node->text) ? TYPING_SWITCHES
                                                                                      : TYPING_EXACT;
    case PARAM_INTEGER:
    case PARAM_NUMBER:
    case PARAM_ANY:
        return TYPING_EXACT;
    default:
        return TYPING_TEXT;
    }
}

/* Within text too: "0%{mode}" would make 0416 of 0640. */
static int refuse_integer_mode(Run *run, Scope *scope, const ParamSpec *spec, const YamlNode *node)
{
    const TextPartList *parts;
    TRY(yaml_text_parts(run, scope->compiler, node, &parts));
    FOR_EACH (part, parts) {
        Value value;
        TRY(yaml_text_evaluate_part(run, scope, part, &value));
        if (value.kind == VALUE_INTEGER && part->kind == TEXT_EXPRESSION)
            return error_set(
                run, part->pos,
                "this expression gives the integer %lld, which is not a mode: the number 0640 is "
                "416; make '%s' text, as '0640'",
                (long long)value.integer, spec->name);
        if (value.kind == VALUE_INTEGER)
            return error_set(
                run, node->pos,
                "'%s' came from data as the integer %lld, which is not a mode: YAML reads 0640 as "
                "416; quote it in the data, as '0640'",
                spec->name, (long long)value.integer);
    }
    return 0;
}

static int read_item(Run *run, Scope *scope, const ParamSpec *spec, const YamlNode *node, Value *ret_value)
{
    Value value;
    if (spec->kind == PARAM_MODE && node->kind == YAML_KIND_SCALAR && node->interpolates)
        TRY(refuse_integer_mode(run, scope, spec, node));
    TRY(read_value(run, scope, node, typing_of(run, spec, node), &value));
    if (spec->kind == PARAM_MODE && value.kind == VALUE_STRING)
        value = normal_mode(run, value.string);
    if (spec->kind == PARAM_REFERENCE && value.kind == VALUE_STRING)
        value = normal_reference(run, value.string);
    *ret_value = value;
    return 0;
}

static int evaluate_attribute(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Use *use = node->embedded.data;
    const YamlNode *yaml = use->yaml;
    if (use->spec->kind == PARAM_COMMAND && !yaml_is_null(yaml))
        return read_command(run, scope, use->spec, yaml, ret_value);
    if (use->spec->flags & PARAM_VARIABLES) {
        TRY(read_value(run, scope, yaml, TYPING_TEXT, ret_value));
        return ret_value->kind == VALUE_HASH ? list_environment(run, ret_value->hash, yaml->pos, ret_value)
                                             : 0;
    }
    if (yaml->kind != YAML_KIND_LIST)
        return read_item(run, scope, use->spec, yaml, ret_value);

    Array *items = NEW(run, Array);
    FOR_EACH (item, &yaml->items) {
        Value value;
        TRY(read_item(run, scope, use->spec, *item, &value));
        vec_push(run, items, value);
    }
    *ret_value = value_array(items);
    return 0;
}

const Node *yaml_attribute_node(Run *run, const ParamSpec *spec, const YamlNode *value)
{
    return embed_use(run, evaluate_attribute, (Use){value, spec});
}

static int evaluate_title(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Use *use = node->embedded.data;
    Value written;
    TRY(read_value(run, scope, use->yaml, TYPING_TEXT, &written));
    if (written.kind == VALUE_UNDEF)
        return error_set(run, node->pos, "a name is needed here, and this has no value");

    const Array *titles = value_flatten(run, written);
    FOR_EACH (title, titles)
        if (title->kind == VALUE_INTEGER || title->kind == VALUE_FLOAT || title->kind == VALUE_BOOLEAN)
            TRY(as_word(run, STR(""), *title, node->pos, "a title", title));
    *ret_value = titles->count == 1 ? titles->items[0] : value_array(titles);
    return 0;
}

const Node *yaml_title_node(Run *run, const YamlNode *title)
{
    return embed_use(run, evaluate_title, (Use){title});
}

/* Takes the first reading that the parameter's type accepts. If none fits, the evaluator reports that. */
static int evaluate_parameter(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Use *use = node->embedded.data;
    bool is_mode = str_is(use->name, "mode") || str_ends_with(use->name, STR("_mode"));
    bool is_text = (is_mode && use->yaml->value.kind == VALUE_INTEGER) || str_is(use->name, "content");
    const Typing typings[] = {is_text ? TYPING_TEXT : TYPING_SWITCHES, TYPING_SWITCHES, TYPING_EXACT,
                              TYPING_TEXT, TYPING_DATA};
    const DataType *type;
    TRY(read_value(run, scope, use->yaml, typings[0], ret_value));
    if (!use->type)
        return 0;
    TRY(evaluate_type(run, scope, use->type, &type));
    for (size_t i = 0; i < COUNT_OF(typings); i++) {
        Value value = *ret_value;
        if (i > 0)
            TRY(read_value(run, scope, use->yaml, typings[i], &value));
        int fits = datatype_is_instance(run, type, value);
        if (fits > 0)
            *ret_value = value;
        if (fits != 0)
            return fits < 0 ? error_place(run, node->pos) : 0;
    }
    return 0;
}

const Node *yaml_parameter_node(Run *run, Str name, const Node *type, const YamlNode *value)
{
    return embed_use(run, evaluate_parameter, (Use){value, .name = name, .type = type});
}
