/* What any Ruby in the helper may ask of the agent. */
#include "base/log.h"
#include "facts/facts.h"
#include "ruby/request.h"
#include "sys/dpkg_query.h"
#include "sys/inputs.h"
#include "sys/mode.h"
#include "sys/trust.h"
#include "sys/url.h"

#include <errno.h>

static int serve_log(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                     const Value *arguments, UNUSED Value *ret_value)
{
    static const char *const names[] = {[LOG_AT_DEBUG] = "debug",
                                        [LOG_AT_INFO] = "info",
                                        [LOG_AT_NOTICE] = "notice",
                                        [LOG_AT_WARNING] = "warning"};
    size_t level = 0;
    while (level < COUNT_OF(names) && !str_is(arguments[0].string, names[level]))
        level++;
    log_from_site(run, (LogLevel)level, arguments[1].string);
    return 0;
}

static int serve_trust(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                       const Value *arguments, UNUSED Value *ret_value)
{
    const char *path = str_c(run, arguments[0].string);
    TRY(trust_check(run, path));
    inputs_note(run, INPUT_TEXT, path);
    return 0;
}

static int serve_input(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                       UNUSED Value *ret_value)
{
    static const struct {
        const char *name;
        InputKind kind;
    } kinds[] = {
        {"text", INPUT_TEXT}, {"presence", INPUT_PRESENCE}, {"names", INPUT_NAMES}, {"links", INPUT_LINKS}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (str_is(arguments[0].string, kinds[i].name)) {
            inputs_note(run, kinds[i].kind, str_c(run, arguments[1].string));
            return 0;
        }
    }
    return error_set(run, NO_POS, "the Ruby in '%s' named an unknown kind of input", request->file);
}

static int serve_fact(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request, const Value *arguments,
                      Value *ret_value)
{
    return facts_get(run, ruby->flushed_facts ?: ruby->facts, arguments[0].string, ret_value);
}

static int serve_shown_fact(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request,
                            const Value *arguments, Value *ret_value)
{
    return facts_get_shown(run, ruby->facts, arguments[0].string, ret_value);
}

static int serve_built_in_fact(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request,
                               const Value *arguments, Value *ret_value)
{
    return facts_get_built_in(run, ruby->flushed_facts ?: ruby->facts, arguments[0].string, ret_value);
}

static int serve_all_facts(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request,
                           UNUSED const Value *arguments, Value *ret_value)
{
    const Hash *all;
    /* A fact may ask, and what it gets lacks that fact, so it must not be kept. */
    TRY(facts_all_shown(run, facts_anew(run, ruby->facts), &all));
    *ret_value = value_hash(all);
    return 0;
}

static int serve_flush_facts(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request,
                             UNUSED const Value *arguments, UNUSED Value *ret_value)
{
    ruby->flushed_facts = facts_anew(run, ruby->facts);
    return 0;
}

static int serve_settings(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                          Value *ret_value)
{
    const Hash *settings;
    if (!ruby->sections.read)
        return error_set(run, NO_POS, "the Ruby in '%s' reads Puppet's settings, and there are none here",
                         request->file);
    TRY(ruby->sections.read(run, ruby->sections.context, str_c(run, arguments[0].string), &settings));
    *ret_value = value_hash(settings);
    return 0;
}

/* Takes a name and a file. A function that has a file of its own name keeps that. */
static int serve_define_function(Run *run, RubyHelper *ruby, UNUSED const RubyRequest *request,
                                 const Value *arguments, UNUSED Value *ret_value)
{
    int exists = ruby_function_find(run, ruby, arguments[0].string, &(const char *){0});
    if (exists == 0)
        map_set(run, &ruby->function_files, arguments[0].string, str_c(run, arguments[1].string));
    return exists;
}

/* Takes a mode's text, a file's present mode, and whether it is a directory. Gives undef for what is no mode.
 */
static int serve_apply_mode(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                            const Value *arguments, Value *ret_value)
{
    Str text = arguments[0].string;
    if (mode_check(run, text) < 0)
        error_take(run);
    else /* Only the type `file` adds search bits to a number. */
        *ret_value = value_integer(
            mode_apply(text, (mode_t)arguments[1].integer, arguments[2].boolean && !mode_is_octal(text)));
    return 0;
}

static int serve_url_is_listed(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                               const Value *arguments, Value *ret_value)
{
    *ret_value = value_boolean(url_is_listed(run, arguments[0].string, arguments[1].string));
    return 0;
}

static int read_texts(Run *run, Value strings, TextList *ret_texts)
{
    TextList texts = {0};
    FOR_EACH (item, strings.array) {
        if (str_has_nul(item->string))
            return error_set(run, NO_POS, "a command cannot hold a NUL byte");
        vec_push(run, &texts, item->string.ptr);
    }
    *ret_texts = texts;
    return 0;
}

enum {
    RUN_ARGV,
    RUN_ENVIRONMENT,
    RUN_UMASK,
    RUN_CWD,
    RUN_TIMEOUT,
    RUN_MERGE,
    RUN_USER,
    RUN_GROUP,
    RUN_INPUT,
    RUN_SENSITIVE
};

/* Gives [output, exit code, signal, timed out]. Strings from Ruby are terminated, and an undef one is NULL.
 */
static int serve_run(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                     Value *ret_value)
{
    Command command = {0};
    if (request->new_command)
        TRY(request->new_command(run, request->context, &command));
    TRY(read_texts(run, arguments[RUN_ARGV], &command.argv));
    TRY(read_texts(run, arguments[RUN_ENVIRONMENT], &command.environment));
    if (command.argv.count == 0)
        return error_set(run, NO_POS, "the Ruby in '%s' ran an empty command", request->file);
    command.empty_environment = true;
    command.has_umask = true;
    command.umask = (mode_t)arguments[RUN_UMASK].integer;
    command.cwd = arguments[RUN_CWD].string.ptr;
    command.timeout_ms = arguments[RUN_TIMEOUT].integer;
    command.capture = value_is_true(arguments[RUN_MERGE]) ? CAPTURE_MERGED : CAPTURE_STDOUT;
    command.user = arguments[RUN_USER].string.ptr;
    command.group = arguments[RUN_GROUP].string.ptr;
    command.input = arguments[RUN_INPUT].string;
    command.sensitive = value_is_true(arguments[RUN_SENSITIVE]);

    CommandResult result;
    if (dpkg_query_run(run, &command, &result) < 0) {
        if (run->error->errnum != ENOENT && run->error->errnum != EACCES)
            return -1;
        /* Modules expect what Puppet does: a program that cannot be started is one that failed. */
        result = (CommandResult){.exit_code = 1, .data = error_message(run, error_take(run))};
        if (command.capture != CAPTURE_MERGED)
            result.data = STR("");
    }
    if (result.refused_call)
        log_warning(run, "the sandbox refused %s to %s", result.refused_call, spawn_label(run, &command));
    *ret_value =
        TUPLE(run, value_string(result.data), result.exit_code < 0 ? UNDEF : value_integer(result.exit_code),
              result.exit_code < 0 ? value_integer(result.signal) : UNDEF, value_boolean(result.timed_out));
    return 0;
}

const RubyService ruby_common_services[] = {
    {"scope", "iIsa", ruby_serve_scope},
    {"log", "ss", serve_log},
    {"trust", "s", serve_trust},
    {"input", "ss", serve_input},
    {"fact", "s", serve_fact},
    {"shown_fact", "s", serve_shown_fact},
    {"built_in_fact", "s", serve_built_in_fact},
    {"all_facts", "", serve_all_facts},
    {"flush_facts", "", serve_flush_facts},
    {"settings", "s", serve_settings},
    {"define_function", "ss", serve_define_function},
    {"apply_mode", "sib", serve_apply_mode},
    {"url_is_listed", "ss", serve_url_is_listed},
    {"run", "lliSI*SSS*", serve_run},
    {0},
};
