#include "ruby/ruby.h"

#include "base/utf8.h"
#include "lang/modules.h"
#include "ruby/custom_facts.h"
#include "ruby/request.h"
#include "sys/trust.h"

#define FUNCTIONS_FOLDER "lib/puppet/functions"
#define TEMPLATE_SIZE_MAX (64 * MIB)

RubyHelper *ruby_create(Run *run, ModulePath *modules, Facts *facts, const Hash *settings)
{
    RubyHelper *ruby = NEW(run, RubyHelper);
    ruby->modules = modules;
    ruby->facts = facts;
    ruby->settings = settings;
    facts_set_custom(facts, custom_facts_of(ruby));
    return ruby;
}

void ruby_add_fact_folder(Run *run, RubyHelper *ruby, const char *folder)
{
    vec_push(run, &ruby->fact_folders, folder);
}

static const char *const format_names[] = {
    [RUBY_YAML] = "yaml", [RUBY_JSON] = "json", [RUBY_PRETTY_JSON] = "json-pretty"};

int ruby_read_data(Run *run, RubyHelper *ruby, RubyFormat format, Str text, Value *ret_value)
{
    RubyRequest request = {.name = "read_data",
                           .arguments = TUPLE(run, value_text(format_names[format]), value_string(text)),
                           .file = format == RUBY_YAML ? "the YAML reader" : "the JSON reader",
                           .answer_shape = "*S"};
    Value answer;
    TRY(ruby_request(run, ruby, &request, &answer));
    if (answer.array->items[1].kind == VALUE_STRING)
        return error_set(run, NO_POS, "%.*s", STR_ARG(answer.array->items[1].string));
    *ret_value = answer.array->items[0];
    return 0;
}

int ruby_write_data(Run *run, RubyHelper *ruby, RubyFormat format, Value value, Str *ret_text)
{
    RubyRequest request = {.name = "write_data",
                           .arguments = TUPLE(run, value_text(format_names[format]), value),
                           .file = format == RUBY_YAML ? "the YAML writer" : "the JSON writer",
                           .answer_shape = "s"};
    Value answer;
    TRY(ruby_request(run, ruby, &request, &answer));
    *ret_text = answer.array->items[0].string;
    return 0;
}

void ruby_use_types(RubyHelper *ruby, const TypeResolver *resolver)
{
    ruby->resolver = resolver;
}

void ruby_use_sections(RubyHelper *ruby, RubySections sections)
{
    ruby->sections = sections;
}

/* By which Ruby names the scope of the next request. */
static Value next_frame(const RubyHelper *ruby)
{
    return value_integer((int64_t)ruby->frames.count);
}

static int render(Run *run, RubyHelper *ruby, const RubyScope *scope, const char *path, Str template,
                  Str *ret_text)
{
    RubyRequest request = {
        .name = "render",
        .arguments = TUPLE(run, next_frame(ruby), path ? value_text(path) : UNDEF, value_string(template)),
        .file = path ? path : "inline template",
        .scope = scope,
    };
    Value text;
    TRY(ruby_request(run, ruby, &request, &text));
    if (text.kind != VALUE_STRING)
        return error_set(run, NO_POS, "the template gave %s, not text (in %s)", value_kind_name(text),
                         request.file);
    *ret_text = text.string;
    return 0;
}

int ruby_render_file(Run *run, RubyHelper *ruby, const RubyScope *scope, const char *path, Str *ret_text)
{
    Str template;
    TRY(trust_read_file(run, path, TEMPLATE_SIZE_MAX, &template));
    return render(run, ruby, scope, path, utf8_skip_bom(template), ret_text);
}

int ruby_render_text(Run *run, RubyHelper *ruby, const RubyScope *scope, Str template, Str *ret_text)
{
    return render(run, ruby, scope, NULL, template, ret_text);
}

static int search_function(Run *run, RubyHelper *ruby, Str name, const char **ret_path)
{
    Str module_name, rest;
    if (name.len == 0 || str_has_nul(name) || str_contains(name, STR("/")) || str_contains(name, STR(".")))
        return 0;
    const char *file = text_format(run, "%.*s.rb", STR_ARG(str_replace(run, name, STR("::"), STR("/"))));
    const char *modern = text_format(run, FUNCTIONS_FOLDER "/%s", file);
    *ret_path = modules_environment_file(run, ruby->modules, FUNCTIONS_FOLDER, file);
    if (*ret_path)
        return 1;
    if (str_cut(name, STR("::"), &module_name, &rest)) {
        const Module *module = modules_find(run, ruby->modules, module_name);
        *ret_path = module ? module_file(run, module, modern) : NULL;
        return *ret_path != NULL;
    }
    int result = modules_search(run, ruby->modules, modern, ret_path);
    if (result != 0)
        return result;
    return modules_search(run, ruby->modules,
                          text_format(run, "lib/puppet/parser/functions/%.*s.rb", STR_ARG(name)), ret_path);
}

int ruby_function_find(Run *run, RubyHelper *ruby, Str name, const char **ret_path)
{
    const char *path = map_get(&ruby->function_files, name);
    if (!map_has(&ruby->function_files, name)) {
        TRY(search_function(run, ruby, name, &path));
        map_set(run, &ruby->function_files, str_copy(run, name), path);
    }
    *ret_path = path;
    return path != NULL;
}

int ruby_function_call(Run *run, RubyHelper *ruby, const RubyScope *scope, Str name, const Array *arguments,
                       const RubyBlock *block, Value *ret_value)
{
    const char *path;
    TRY(ruby_function_find(run, ruby, name, &path));
    if (!path)
        return error_set(run, NO_POS, "unknown function '%.*s'", STR_ARG(name));
    Value counts = UNDEF;
    if (block)
        counts =
            TUPLE(run, value_integer((int64_t)block->parameters_min),
                  block->parameters_max == SIZE_MAX ? UNDEF : value_integer((int64_t)block->parameters_max));
    RubyRequest request = {
        .name = "call_function",
        .arguments = TUPLE(run, next_frame(ruby), value_string(name), value_text(path),
                           value_array(arguments), counts),
        .file = path,
        .scope = scope,
        .block = block,
    };
    return ruby_request(run, ruby, &request, ret_value);
}
