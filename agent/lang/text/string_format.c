/* String(value, formats): which format applies to a value, and the layout of arrays and hashes. */
#include "base/utf8.h"
#include "lang/datatype/model.h"
#include "lang/iterable.h"
#include "lang/text/character.h"
#include "lang/text/string_scalar.h"

#include <ctype.h>
#include <string.h>

typedef struct Rule Rule;

typedef struct Rules {
    VEC(Rule) list;
    char fallback; /* The letter for a value that no rule takes; NUL for its type's usual one. */
} Rules;

struct Rule {
    const DataType *type;
    Conversion conversion;
    char open;                           /* The opening delimiter; NUL for the usual one. */
    const Value *separator, *separator2; /* Or NULL. */
    Rules items;                         /* For a container's items, other than containers. */
};

typedef struct Indentation {
    size_t level;
    bool first, active;
} Indentation;

static const char openers[] = "[{(<|", closers[] = "]})>|";

static int read_format(Run *run, Value format, Rule *rule)
{
    Str text = format.kind == VALUE_STRING ? format.string : STR(""), rest = str_skip(text, 1);
    Conversion *conversion = &rule->conversion;
    bool valid = str_starts_with(text, STR("%"));
    for (; valid && rest.len; rest = str_skip(rest, 1)) {
        char flag = rest.ptr[0];
        bool is_opener = is_one_of(flag, openers);
        if (!is_opener && !conversion_set_flag(conversion, flag))
            break;
        valid = !memchr(text.ptr, flag, (size_t)(rest.ptr - text.ptr)) && !(is_opener && rule->open);
        if (is_opener)
            rule->open = flag;
    }
    TRY(conversion_take_number(run, &rest, &conversion->width));
    conversion->precision = -1;
    if (rest.len > 2 && rest.ptr[0] == '.') {
        rest = str_skip(rest, 1);
        TRY(conversion_take_number(run, &rest, &conversion->precision));
    }
    if (!valid || rest.len != 1 || !isalpha((unsigned char)rest.ptr[0]))
        return error_set(run, NO_POS, "%s is not a format of the form '%%<flags><width>.<precision><letter>'",
                         format_for_message(run, format));
    conversion->letter = rest.ptr[0];
    return 0;
}

static int read_rules(Run *run, Value formats, Rules *rules);

static int read_container_format(Run *run, const Hash *options, Rule *rule)
{
    const Value *format = hash_get_text(options, "format");
    TRY(read_format(run, format ? *format : UNDEF, rule));
    FOR_EACH (option, options) {
        Str name = option->key.kind == VALUE_STRING ? option->key.string : STR("");
        bool is_text = option->value.kind == VALUE_STRING;
        if (str_is(name, "separator") && is_text) {
            rule->separator = &option->value;
        } else if (str_is(name, "separator2") && is_text) {
            rule->separator2 = &option->value;
        } else if (str_is(name, "string_formats")) {
            TRY(read_rules(run, option->value, &rule->items));
            if (rule->type != type_bare(TYPE_ARRAY) && rule->type != type_bare(TYPE_HASH))
                rule->items.fallback = 's';
        } else if (!str_is(name, "format")) {
            return error_set(run, NO_POS,
                             "a container's format has the strings 'format', 'separator' and 'separator2', "
                             "and 'string_formats'; got %s",
                             format_for_message(run, option->key));
        }
    }
    return 0;
}

static int read_rules(Run *run, Value formats, Rules *rules)
{
    TRY(run_check_stack(run, NO_POS));
    if (formats.kind != VALUE_HASH)
        return error_set(run, NO_POS, "expected a format, or a Hash from types to formats, got %s",
                         value_kind_name(formats));
    FOR_EACH (entry, formats.hash) {
        Rule rule = {datatype_from_value(run, entry->key), .items.fallback = 'p'};
        if (!rule.type)
            return error_set(run, NO_POS, "the keys of a Hash of formats must be types, got %s",
                             value_kind_name(entry->key));
        TRY(entry->value.kind == VALUE_HASH ? read_container_format(run, entry->value.hash, &rule)
                                            : read_format(run, entry->value, &rule));
        vec_push(run, &rules->list, rule);
    }
    return 0;
}

/* The rule with the narrowest type that takes the value. */
static int find_rule(Run *run, const Rules *rules, Value value, Rule *ret_rule)
{
    char usual = (char)(value.kind == VALUE_FLOAT ? 'f' : value.kind == VALUE_BINARY ? 'B' : 's');
    Rule best = {.conversion = {.precision = -1, .letter = (char)(rules->fallback ? rules->fallback : usual)},
                 .items.fallback = 'p'};
    FOR_EACH (rule, &rules->list) {
        int better = datatype_is_instance(run, rule->type, value);
        if (better > 0 && best.type)
            better = datatype_is_assignable(run, best.type, rule->type);
        TRY(better);
        if (better)
            best = *rule;
    }
    *ret_rule = best;
    return 0;
}

static bool is_container(Value value)
{
    return value.kind == VALUE_ARRAY || value.kind == VALUE_HASH;
}

static int add_value(Buf *out, Value value, const Rules *rules, Indentation indentation);

static int add_item(Buf *out, Value item, const Rules *rules, const Rule *rule, Indentation indentation)
{
    return add_value(out, item, is_container(item) ? rules : &rule->items, indentation);
}

static void trim_end(Buf *out)
{
    while (out->len && isspace((unsigned char)out->data[out->len - 1]))
        out->len--;
}

static void break_line(Buf *out, size_t level)
{
    buf_add_char(out, '\n');
    buf_add_repeated(out, ' ', 2 * level);
}

static void add_separator(Buf *out, const Value *separator, const char *usual, bool before_break)
{
    buf_add(out, separator ? separator->string : str_from(usual));
    if (before_break && !str_ends_with(buf_str(out), STR("\n")))
        trim_end(out);
}

static int add_array_items(Buf *out, const Array *array, const Rules *rules, const Rule *rule, size_t level)
{
    bool indents = rule->conversion.alternative, too_wide = false;
    Str *texts = NEW_ARRAY(out->run, Str, array->count);
    for (size_t i = 0, run_width = 0; i < array->count; i++) {
        Buf text = {.run = out->run};
        TRY(add_item(&text, array->items[i], rules, rule, (Indentation){level, false, indents}));
        texts[i] = buf_str(&text);
        run_width = is_container(array->items[i]) ? 0 : run_width + utf8_length(texts[i]);
        too_wide |= indents && rule->conversion.width && run_width > (size_t)rule->conversion.width;
    }
    for (size_t i = 0; i < array->count; i++) {
        bool breaks = !is_container(array->items[i]) &&
                      (too_wide || (indents && i && is_container(array->items[i - 1])));
        if (i)
            add_separator(out, rule->separator, ", ", breaks);
        if (breaks && i)
            break_line(out, level);
        else if (breaks)
            buf_add_char(out, ' ');
        if (str_starts_with(texts[i], STR("\n")) && str_ends_with(buf_str(out), STR(" ")))
            trim_end(out);
        buf_add(out, texts[i]);
    }
    return 0;
}

static int add_hash_items(Buf *out, const Hash *hash, const Rules *rules, const Rule *rule, size_t level)
{
    bool indents = rule->conversion.alternative;
    Indentation inner = {level, true, false};
    if (indents)
        break_line(out, hash->count ? level : 0);
    FOR_EACH (entry, hash) {
        if (entry > hash->items)
            add_separator(out, rule->separator, ", ", indents);
        if (entry > hash->items && indents)
            break_line(out, level);
        TRY(add_item(out, entry->key, rules, rule, inner));
        add_separator(out, rule->separator2, " => ", false);
        TRY(add_item(out, entry->value, rules, rule, inner));
    }
    if (indents)
        break_line(out, level - 1);
    return 0;
}

static int add_value(Buf *out, Value value, const Rules *rules, Indentation indentation)
{
    Rule rule;
    TRY(run_check_stack(out->run, NO_POS));
    TRY(find_rule(out->run, rules, value, &rule));
    Conversion conversion = rule.conversion;
    if (!is_container(value))
        return string_scalar_add(out, conversion, value);
    bool is_array = value.kind == VALUE_ARRAY;
    if (!is_array && conversion.letter == 'a')
        return add_value(out, value_array(iterable_to_array(out->run, value)), rules, indentation);
    TRY(string_scalar_check_letter(out->run, conversion, value, is_array ? "asp" : "hasp"));

    if ((conversion.alternative || indentation.active) && indentation.level > 0 && !indentation.first)
        break_line(out, indentation.level);
    size_t pair = rule.open ? (size_t)(strchr(openers, rule.open) - openers) : !is_array;
    size_t size = rule.open || !conversion.space;
    buf_add(out, (Str){&openers[pair], size});
    TRY(is_array ? add_array_items(out, value.array, rules, &rule, indentation.level + 1)
                 : add_hash_items(out, value.hash, rules, &rule, indentation.level + 1));
    buf_add(out, (Str){&closers[pair], size});
    return 0;
}

int format_string(Run *run, Value value, Value formats, Str *ret_text)
{
    Rules rules = {0};
    Buf out = {.run = run};
    if (formats.kind == VALUE_STRING) {
        TypeKind kind = value.kind == VALUE_ARRAY  ? TYPE_ARRAY
                        : value.kind == VALUE_HASH ? TYPE_HASH
                                                   : TYPE_ANY;
        Rule rule = {type_bare(kind), .items.fallback = 'p'};
        TRY(read_format(run, formats, &rule));
        vec_push(run, &rules.list, rule);
    } else if (formats.kind != VALUE_DEFAULT) {
        TRY(read_rules(run, formats, &rules));
    }
    TRY(add_value(&out, value, &rules, (Indentation){.first = true}));
    *ret_text = buf_str(&out);
    return 0;
}
