/* What `agent check` says of a command that may not do what its author expects. */
#include "base/path.h"
#include "catalog/eval/parameters.h"
#include "catalog/registration.h"
#include "catalog/yaml/reader.h"

static bool is_parameter(const Scope *scope, Str name)
{
    return parameters_find(&scope->source->definition->parameters, name) != NULL;
}

/* `%{http_code}` and its like belong to curl or rpm. */
static bool looks_like_interpolation(const Scope *scope, Str name, Str after)
{
    Str class_name = scope->source->name;
    return is_parameter(scope, name) || str_is(name, "item") || str_is(name, "facts") ||
           str_is(name, "this_host") || str_is(name, REGISTERED) ||
           (name.len == 0 && str_starts_with(after, STR("="))) ||
           (str_starts_with(after, STR("::")) && (name.len == 0 || str_starts_with(class_name, name))) ||
           (str_starts_with(after, STR("(")) &&
            (str_is(name, "lookup") || str_is(name, "hiera") || str_is(name, "alias")));
}

static bool is_shell_variable(Run *run, Str name, Str command, const YamlNode *environment)
{
    Str assignment = str_concat(run, name, STR("="));
    if (str_contains(command, assignment) || str_contains(command, str_concat(run, STR("for "), name)) ||
        str_contains(command, STR("read ")))
        return true;
    if (environment && environment->kind == YAML_KIND_LIST)
        FOR_EACH (entry, &environment->items)
            if ((*entry)->kind == YAML_KIND_SCALAR && str_starts_with((*entry)->text, assignment))
                return true;
    return environment &&
           (environment->kind == YAML_KIND_SCALAR || yaml_find(environment, value_string(name)));
}

static void doubt_arguments(Run *run, Scope *scope, const YamlNode *list)
{
    const YamlNode *const *words = list->items.items;
    for (size_t i = 2; i < list->items.count; i++) {
        if (words[i - 2]->kind != YAML_KIND_SCALAR || words[i - 1]->kind != YAML_KIND_SCALAR)
            continue;
        Str program = path_name(words[i - 2]->text), option = words[i - 1]->text;
        bool is_shell = str_is(program, "sh") || str_is(program, "bash") || str_is(program, "dash");
        if (is_shell && str_starts_with(option, STR("-")) && str_ends_with(option, STR("c")) &&
            words[i]->interpolates)
            compiler_warn(
                run, scope->compiler, words[i]->pos,
                "this argument is a shell's script, so what is interpolated into it is run as code; pass "
                "the value as a later argument, or through 'environment'");
    }
}

/* Generators wrap long text too, but start it on its key's line. */
static bool has_joined_lines(const YamlPair *attribute)
{
    const YamlNode *command = attribute->value;
    return command->plain && command->pos.line > attribute->key->pos.line &&
           !str_contains(command->pos.source->text, command->text);
}

void yaml_doubt_command(Run *run, Scope *scope, const YamlPair *attribute, const YamlNode *attributes)
{
    const YamlNode *command = attribute->value;
    if (command->kind == YAML_KIND_LIST)
        doubt_arguments(run, scope, command);
    if (command->kind != YAML_KIND_SCALAR)
        return;
    if (has_joined_lines(attribute))
        compiler_warn(run, scope->compiler, command->pos,
                      "YAML joins these lines into one command; for a script, write '%.*s: |'",
                      STR_ARG(attribute->key->text));
    for (Str rest = command->text, name; yaml_next_name(&rest, STR("%{"), &name);) {
        Str tail;
        str_cut(rest, STR("}"), &tail, &(Str){0});
        if (looks_like_interpolation(scope, name, rest))
            compiler_warn(run, scope->compiler, command->pos,
                          "a command is never interpolated, so '%%{%.*s%.*s}' stays as it is; pass the value "
                          "through 'environment', or write the command as a list",
                          STR_ARG(name), STR_ARG(tail));
    }
    for (Str rest = command->text, name; yaml_next_name(&rest, STR("$"), &name);)
        if (is_parameter(scope, name) &&
            !is_shell_variable(run, name, command->text, yaml_get(attributes, "environment")))
            compiler_warn(
                run, scope->compiler, command->pos,
                "in a command '$%.*s' is the shell's variable, not the parameter; pass the value through "
                "'environment'",
                STR_ARG(name));
}
