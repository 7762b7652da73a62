#include "base/dialect.h"
#include "base/log.h"
#include "lang/format.h"
#include "lang/syntax/grammar.h"
#include "lang/text/character.h"

#include <ctype.h>
#include <string.h>

static const char *const statement_functions[] = {
    "include", "require", "contain", "realize", "tag",   "debug", "info",   "notice",
    "warning", "err",     "fail",    "import",  "break", "next",  "return", NULL,
};

static const char *const reserved_names[] = {
    "any",     "array",  "boolean", "collection", "enum",   "float", "hash", "integer", "numeric", "optional",
    "pattern", "regexp", "runtime", "scalar",     "struct", "tuple", "type", "unit",    "variant", NULL,
};

static const char *const newer_reserved_names[] = {
    "init",   "object",   "semver",    "semverrange", "sensitive",
    "string", "timespan", "timestamp", "typeset",     NULL,
};

static bool is_among(Str name, const char *const *names)
{
    while (*names && !str_is(name, *names))
        names++;
    return *names != NULL;
}

bool is_statement_function(const Node *node)
{
    return node->kind == NODE_BARE_WORD && !node->parenthesized && is_among(node->name, statement_functions);
}

Str relative_name(Str name)
{
    return str_starts_with(name, STR("::")) ? str_skip(name, 2) : name;
}

int validate_value(Run *run, const Node *node)
{
    if (node->kind == NODE_COLLECTOR || node->kind == NODE_DEFINITION)
        return error_set(run, node->pos, "a %s gives no value",
                         node->kind == NODE_COLLECTOR ? "collector" : "definition");
    return 0;
}

/* Does each part between `::` start with a small letter? The last may start with `_` where that is allowed.
 */
static bool has_small_initials(Str name, bool underscore_allowed)
{
    Str part;
    bool more;
    do {
        more = str_cut(name, STR("::"), &part, &name);
        if (!part.len || memchr(part.ptr, '-', part.len))
            return false;
        if (!islower((unsigned char)part.ptr[0]) && (part.ptr[0] != '_' || more || !underscore_allowed))
            return false;
    } while (more);
    return true;
}

int validate_variable(Run *run, SourcePos pos, Str name)
{
    size_t digits = 0;
    while (digits < name.len && isdigit((unsigned char)name.ptr[digits]))
        digits++;
    if (digits == name.len ? digits == 1 || name.ptr[0] != '0'
                           : has_small_initials(relative_name(name), true))
        return 0;
    return error_set(run, pos,
                     "illegal variable name '$%.*s': it must be a number, or start with a small letter "
                     "or '_' and hold only letters, digits and '_'",
                     STR_ARG(name));
}

int validate_assignee(Run *run, const Node *node)
{
    if (node->kind == NODE_ARRAY && !node->parenthesized) {
        FOR_EACH (item, &node->items)
            TRY(validate_assignee(run, *item));
        return 0;
    }
    if (node->kind == NODE_ACCESS)
        return error_set(run, node->pos, "cannot assign to an element: arrays and hashes cannot change");
    if (node->kind != NODE_VARIABLE || node->parenthesized)
        return error_set(run, node->pos, "only a variable can be assigned");
    if (isdigit((unsigned char)node->name.ptr[0]))
        return error_set(run, node->pos, "cannot assign to the match variable '$%.*s'", STR_ARG(node->name));
    if (str_contains(node->name, STR("::")))
        return error_set(run, node->pos, "cannot assign to '$%.*s', which is in another scope",
                         STR_ARG(node->name));
    return 0;
}

static bool has_effect(const Node *node);

static bool any_has_effect(const NodeList *nodes)
{
    FOR_EACH (node, nodes)
        if (has_effect(*node))
            return true;
    return false;
}

/* By Puppet's rule, which does not look into operands: `[notice(1)]` has none. */
static bool has_effect(const Node *node)
{
    for (; node && node->kind == NODE_IF; node = node->conditional.otherwise)
        if (has_effect(node->conditional.test) || has_effect(node->conditional.then))
            return true;
    if (!node)
        return false;
    switch (node->kind) {
    case NODE_BLOCK:
        return any_has_effect(&node->items);
    case NODE_CASE:
        FOR_EACH (option, &node->choice.options)
            if (has_effect(option->body) || any_has_effect(&option->matches))
                return true;
        return has_effect(node->choice.subject);
    case NODE_BINARY:
        return node->binary.op == OP_MATCH || node->binary.op == OP_NOT_MATCH;
    case NODE_ASSIGN:
    case NODE_RELATIONSHIP:
    case NODE_CALL:
    case NODE_RESOURCE:
    case NODE_DEFAULTS:
    case NODE_OVERRIDE:
    case NODE_COLLECTOR:
    case NODE_DEFINITION:
    case NODE_RENDER:
        return true;
    default:
        return false;
    }
}

static int require_effect(Run *run, const Node *statement)
{
    if (has_effect(statement))
        return 0;
    if (statement->kind == NODE_BARE_WORD)
        return error_set(run, statement->pos, "the word '%.*s' has no effect; a call needs parentheses",
                         STR_ARG(statement->name));
    return error_set(run, statement->pos, "this expression has no effect: its value is never used");
}

int validate_block(Run *run, const Node *block)
{
    for (size_t i = 0; i + 1 < block->items.count; i++)
        TRY(require_effect(run, block->items.items[i]));
    return 0;
}

int validate_choice(Run *run, const Node *node)
{
    size_t defaults = 0;
    FOR_EACH (option, &node->choice.options) {
        FOR_EACH (item, &option->matches) {
            const Node *match = *item;
            bool is_default = match->kind == NODE_LITERAL && match->value.kind == VALUE_DEFAULT;
            if (is_default && !match->parenthesized && ++defaults > 1)
                return error_set(run, match->pos, "there is already a 'default' option");
        }
    }
    return 0;
}

int validate_query(Run *run, const Node *query)
{
    while (query->kind == NODE_BINARY && (query->binary.op == OP_AND || query->binary.op == OP_OR)) {
        TRY(validate_query(run, query->binary.right));
        query = query->binary.left;
    }
    if (query->kind == NODE_BINARY && (query->binary.op == OP_EQUAL || query->binary.op == OP_NOT_EQUAL))
        return 0;
    return error_set(run, query->pos, "a collector's query may only use '==', '!=', 'and' and 'or'");
}

int validate_parameters(Run *run, const ParameterList *parameters)
{
    FOR_EACH (parameter, parameters) {
        Str name = parameter->name;
        if (str_contains(name, STR("::")) || !has_small_initials(name, true))
            return error_set(run, parameter->pos, "illegal parameter name '$%.*s'", STR_ARG(name));
        if (parameter->captures_rest && parameter != &parameters->items[parameters->count - 1])
            return error_set(run, parameter->pos, "'*$%.*s' must be the last parameter", STR_ARG(name));
    }
    return 0;
}

int validate_distinct(Run *run, const ParameterList *parameters)
{
    Map seen = {0};
    FOR_EACH (parameter, parameters) {
        if (map_has(&seen, parameter->name))
            return error_set(run, parameter->pos, "the parameter '$%.*s' is declared twice",
                             STR_ARG(parameter->name));
        map_set(run, &seen, parameter->name, parameter);
    }
    return 0;
}

int validate_no_rest(Run *run, const ParameterList *parameters)
{
    FOR_EACH (parameter, parameters)
        if (parameter->captures_rest)
            return error_set(run, parameter->pos,
                             "only a function or a lambda can capture the rest with '*$%.*s'",
                             STR_ARG(parameter->name));
    return 0;
}

static int validate_host(Run *run, const Node *host)
{
    ValueKind kind = host->kind == NODE_LITERAL ? host->value.kind : VALUE_UNDEF;
    if (kind == VALUE_REGEXP || kind == VALUE_DEFAULT)
        return 0;
    if (kind != VALUE_STRING)
        return error_set(run, host->pos, "a node is named by plain text, a regular expression or 'default'");
    Str name = host->value.string;
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) && !is_one_of(name.ptr[i], "-_."))
            return error_set(run, host->pos,
                             "the host name '%.*s' may only hold letters, digits, '-', '_' and '.'",
                             STR_ARG(name));
    return 0;
}

int validate_definition(Run *run, const Definition *definition)
{
    Str name = definition->name;
    if (definition->kind == DEFINITION_TYPE_ALIAS) {
        if (name.ptr[0] == ':')
            return error_set(run, definition->pos, "the name '%.*s' must not start with '::'", STR_ARG(name));
        return 0;
    }
    if (definition->kind != DEFINITION_NODE && !has_small_initials(name, false))
        return error_set(run, definition->pos,
                         "illegal name '%.*s': each part must start with a small letter, "
                         "and hold only letters, digits and '_'",
                         STR_ARG(name));
    if (is_among(name, reserved_names) ||
        (dialect_has(run, DIALECT_NEWER_DATA_TYPES) && is_among(name, newer_reserved_names)))
        return error_set(run, definition->pos, "the name '%.*s' is reserved for a data type", STR_ARG(name));
    TRY(validate_distinct(run, &definition->parameters));
    if (definition->kind == DEFINITION_FUNCTION)
        return 0;

    FOR_EACH (host, &definition->hosts)
        TRY(validate_host(run, *host));
    FOR_EACH (parameter, &definition->parameters)
        if (str_is(parameter->name, "name") || str_is(parameter->name, "title"))
            return error_set(run, parameter->pos,
                             "'$%.*s' is always set, and cannot be declared as a parameter",
                             STR_ARG(parameter->name));
    TRY(validate_no_rest(run, &definition->parameters));
    const NodeList *statements = &definition->body->items;
    return statements->count ? require_effect(run, statements->items[statements->count - 1]) : 0;
}

int validate_hash_keys(Run *run, const Node *hash)
{
    Hash seen = {0};
    FOR_EACH (pair, &hash->pairs) {
        const Node *node = pair->key;
        if (node->kind != NODE_LITERAL && node->kind != NODE_BARE_WORD)
            continue;
        Value key = node->kind == NODE_LITERAL ? node->value : value_string(node->name);
        if (hash_get(&seen, key) && run->strict != STRICT_OFF) {
            error_set(run, node->pos, "the key %s is given more than once", format_for_message(run, key));
            if (run->strict == STRICT_ERROR)
                return -1;
            log_warning_at(run, node->pos, "%s", error_take(run)->message);
        }
        hash_set(run, &seen, key, UNDEF);
    }
    return 0;
}
