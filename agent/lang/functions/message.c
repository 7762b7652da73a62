/* Functions that log or fail. */
#include "base/dialect.h"
#include "base/json.h"
#include "base/log.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/parser.h"

static int add_arguments(Buf *out, const Call *call, int (*add)(Buf *, Value))
{
    FOR_EACH (argument, &call->arguments) {
        buf_add_text(out, argument > call->arguments.items ? " " : "");
        TRY(add(out, *argument));
    }
    return 0;
}

static int log_arguments(Run *run, const Call *call, LogLevel level)
{
    Buf out = {.run = run};
    if (call->scope_name.len)
        buf_printf(&out, "Scope(%.*s): ", STR_ARG(call->scope_name));
    TRY(add_arguments(&out, call, format_append));
    log_from_site(run, level, buf_str(&out));
    return 0;
}

#define LOG_FUNCTION(name, level)                                                                            \
    static int name(Run *run, const Call *call, UNUSED Value *ret_value)                                     \
    {                                                                                                        \
        return log_arguments(run, call, level);                                                              \
    }

LOG_FUNCTION(call_debug, LOG_AT_DEBUG)
LOG_FUNCTION(call_info, LOG_AT_INFO)
LOG_FUNCTION(call_notice, LOG_AT_NOTICE)
LOG_FUNCTION(call_warning, LOG_AT_WARNING)
LOG_FUNCTION(call_err, LOG_AT_ERROR)

static int call_fail(Run *run, const Call *call, UNUSED Value *ret_value)
{
    Buf out = {.run = run};
    TRY(add_arguments(&out, call, format_ruby_text));
    return error_set(run, NO_POS, "%s", out.len ? buf_str(&out).ptr : "fail() was called");
}

static int check_syntax(Run *run, Str syntax, Str text)
{
    Source *source = NEW(run, Source);
    *source = (Source){"heredoc", text};
    if (str_is(syntax, "pp") && dialect_has(run, DIALECT_CHECKS_PP_HEREDOCS))
        return parse_manifest(run, source, &(Manifest){0});
    if (str_is(syntax, "epp"))
        return parse_template(run, source, &(Template){0});
    if (str_is(syntax, "base64") && !convert_from_base64(run, text, &(Str){0}))
        return error_set(run, NO_POS, "it has other characters, or is cut short");
    if (!str_is(syntax, "json"))
        return 0;
    json_error_t problem;
    json_auto_t *json = json_loadb(text.len ? text.ptr : "", text.len,
                                   JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    return json ? 0 : error_set(run, NO_POS, "line %d: %s", problem.line, problem.text);
}

/* Of a syntax such as "schema+json", the last part is checked. One that Puppet does not know passes. */
static int call_check_heredoc(Run *run, const Call *call, Value *ret_value)
{
    Str syntax = call_argument(call, 1).string;
    if (str_contains(syntax, STR("+")))
        syntax = str_skip(syntax, str_find_last(syntax, STR("+")) + 1);
    *ret_value = call_argument(call, 0);
    if (check_syntax(run, syntax, ret_value->string) == 0)
        return 0;
    Str reason = error_message(run, error_take(run));
    return error_set(run, NO_POS, "this heredoc is not valid %.*s: %.*s", STR_ARG(syntax), STR_ARG(reason));
}

const Function message_functions[] = {
    {"fail", NULL, call_fail},
    {"debug", NULL, call_debug},
    {"info", NULL, call_info},
    {"notice", NULL, call_notice},
    {"warning", NULL, call_warning},
    {"err", NULL, call_err},
    {"alert", NULL, call_err},
    {"crit", NULL, call_err},
    {"emerg", NULL, call_err},
    {FUNCTION_CHECK_HEREDOC, "String $text, String $syntax", call_check_heredoc},
    {0},
};
