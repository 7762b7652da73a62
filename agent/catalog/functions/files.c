/* Functions that read files, render templates or run a program. */
#include "base/io.h"
#include "base/path.h"
#include "base/span.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/epp.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/ruby_bridge.h"
#include "catalog/functions/functions.h"
#include "hiera/hiera.h"
#include "lang/format.h"
#include "lang/modules.h"
#include "lang/parser.h"
#include "lang/regex.h"
#include "sys/inputs.h"
#include "sys/spawn.h"
#include "sys/trust.h"

#define FILE_SIZE_MAX (256 * MIB)
#define GENERATE_TIMEOUT_MS (300 * INT64_C(1000))

static Site *site_of(const Call *call)
{
    const Scope *scope = call->context;
    return scope->compiler->site;
}

/* The first of the arguments that exists, and the name that it was given by; or NULL. */
static const char *find_first(Run *run, const Call *call, const char *folder, Str *ret_name)
{
    const Array *names = value_flatten(run, value_array(&call->arguments));

    FOR_EACH (name, names) {
        const char *path = modules_resolve(run, site_of(call)->modules, folder, name->string);
        if (path) {
            *ret_name = name->string;
            return path;
        }
    }
    return NULL;
}

static int function_find_file(Run *run, const Call *call, Value *ret_value)
{
    const char *path = find_first(run, call, "files", &(Str){0});

    *ret_value = path ? value_text(path) : UNDEF;
    return 0;
}

static int function_find_template(Run *run, const Call *call, Value *ret_value)
{
    const char *path = find_first(run, call, "templates", &(Str){0});

    *ret_value = path ? value_text(path) : UNDEF;
    return 0;
}

static int function_module_directory(Run *run, const Call *call, Value *ret_value)
{
    const Array *names = value_flatten(run, value_array(&call->arguments));
    const Module *module = NULL;

    for (size_t i = 0; !module && i < names->count; i++)
        module = modules_find(run, site_of(call)->modules, names->items[i].string);
    *ret_value = module ? value_text(module->path) : UNDEF;
    return 0;
}

/* A module's file must be trusted like its code. An absolute path is the manifest's own choice. */
static int function_file(Run *run, const Call *call, Value *ret_value)
{
    Str name, content;
    const char *path = find_first(run, call, "files", &name);

    if (!path) {
        Value names = call->arguments.count == 1 ? call_argument(call, 0) : value_array(&call->arguments);
        return error_set(run, call->pos, "could not find the file %s", format_for_message(run, names));
    }
    TRY(path_is_absolute(name) ? io_read_file(run, path, FILE_SIZE_MAX, &content)
                               : trust_read_file(run, path, FILE_SIZE_MAX, &content));
    inputs_note_text(run, path, &content);
    *ret_value = value_string(content);
    return 0;
}

static int function_binary_file(Run *run, const Call *call, Value *ret_value)
{
    TRY(function_file(run, call, ret_value));
    ret_value->kind = VALUE_BINARY;
    return 0;
}

static int find_template(Run *run, const Call *call, Str name, const char **ret_path)
{
    *ret_path = modules_resolve(run, site_of(call)->modules, "templates", name);
    return *ret_path ? 0 : error_set(run, call->pos, "could not find the template '%.*s'", STR_ARG(name));
}

static const Hash *template_arguments(const Call *call)
{
    Value arguments = call_argument(call, 1);
    return arguments.kind == VALUE_HASH ? arguments.hash : NULL;
}

static int function_epp(Run *run, const Call *call, Value *ret_value)
{
    Scope *scope = call->context;
    Str name = call_argument(call, 0).string;
    const Template *template;
    const char *path;

    if (!str_ends_with(name, STR(".epp")) && !(path_is_absolute(name) && io_exists(str_c(run, name))))
        name = str_concat(run, name, STR(".epp"));
    TRY(find_template(run, call, name, &path));
    if (loader_template(run, scope->compiler, path, &template) == 0 &&
        epp_render(run, scope, template, name, template_arguments(call), true, ret_value) == 0)
        return 0;
    return compiler_note_call(run, call->pos, STR("the template"));
}

static int function_inline_epp(Run *run, const Call *call, Value *ret_value)
{
    Source *source = NEW(run, Source);
    Template template;

    *source = (Source){.path = "inlined-epp-text", .text = call_argument(call, 0).string};
    if (parse_template(run, source, &template) == 0 &&
        epp_render(run, call->context, &template, STR("the template"), template_arguments(call), false,
                   ret_value) == 0)
        return 0;
    return compiler_note_call(run, call->pos, STR("the template"));
}

static int render_erb(Run *run, const Call *call, bool is_inline, Value *ret_value)
{
    RubyHelper *ruby = site_of(call)->ruby;
    RubyScope scope = ruby_bridge_scope(call->context, call->pos);
    Buf all = {.run = run};

    FOR_EACH (argument, &call->arguments) {
        const char *path;
        Str text;

        if (is_inline) {
            TRY(ruby_render_text(run, ruby, &scope, argument->string, &text));
        } else {
            TRY(find_template(run, call, argument->string, &path));
            TRY(ruby_render_file(run, ruby, &scope, path, &text));
        }
        buf_add(&all, text);
    }
    *ret_value = value_string(buf_str(&all));
    return 0;
}

static int function_template(Run *run, const Call *call, Value *ret_value)
{
    return render_erb(run, call, false, ret_value);
}

static int function_inline_template(Run *run, const Call *call, Value *ret_value)
{
    return render_erb(run, call, true, ret_value);
}

static int function_generate(Run *run, const Call *call, Value *ret_value)
{
    Str program = call_argument(call, 0).string;
    Command command = {.capture = CAPTURE_MERGED,
                       .timeout_ms = GENERATE_TIMEOUT_MS,
                       .cwd = str_c(run, path_parent(program))};
    CommandResult result;

    int plain = regex_matches(run, STR("\\A/[-/\\w.+]+\\z"), program, NULL);
    TRY(plain);
    if (!plain || str_contains(program, STR("..")))
        return error_set(run, call->pos,
                         "generate() needs an absolute path of letters, digits and '/-_.+', without '..'");

    const Array *words = value_flatten(run, value_array(&call->arguments));
    FOR_EACH (word, words) {
        Str text;
        TRY(format_text(run, *word, &text));
        if (str_has_nul(text))
            return error_set(run, call->pos, "an argument of generate() holds a NUL byte");
        vec_push(run, &command.argv, str_c(run, text));
    }
    /* Puppet runs every command in this locale. */
    command.environment = ARGV(run, "LANG=C", "LC_ALL=C", "LANGUAGE");

    TRY(hiera_load_secrets(run, site_of(call)->hiera, scope_variables(call->context)));
    SPAN(.kind = SPAN_WORK, .name = STR("generate()"), .pos = call->pos, .runs_commands = true);
    if (spawn_check(run, &command, &result) < 0)
        return error_wrap(run, call->pos, "generate() failed");
    *ret_value = value_string(result.data);
    return 0;
}

#define NAMES "Variant[String, Array[String]] *$names"
#define EPP "String $template, Optional[Hash] $arguments = undef"

const Function file_functions[] = {
    {"binary_file", "String $name", function_binary_file},
    {"epp", EPP, function_epp},
    {"file", "String $name, String *$names", function_file},
    {"find_file", NAMES, function_find_file},
    {"find_template", NAMES, function_find_template},
    /* For the Ruby helper, in any dialect. No manifest can name it. */
    {"@find_template", NAMES, function_find_template},
    {"generate", "String $program, *$arguments", function_generate},
    {"inline_epp", EPP, function_inline_epp},
    {"inline_template", "String $text, String *$texts", function_inline_template},
    {"module_directory", NAMES, function_module_directory},
    {"template", "String $name, String *$names", function_template},
    {0},
};
