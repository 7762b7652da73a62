#include "catalog/eval/compiler.h"

#include "base/log.h"
#include "catalog/puppet_conf.h"
#include "sys/interrupt.h"

/* Of a longer chain of includes or calls, only the inner end is shown. */
#define TRACE_LENGTH_MAX 16
#define CALLS_SHOWN_MAX 4

static bool error_holds(const Error *error, const char *message)
{
    for (; error; error = error->cause)
        if (error->message == message)
            return true;
    return false;
}

int compiler_check_interrupt(Run *run, const Compiler *compiler)
{
    const char *signal = compiler->is_interruptible ? interrupt_received() : NULL;
    return signal ? error_set(run, NO_POS, "interrupted by %s while compiling", signal) : 0;
}

int compiler_jump(Run *run, Compiler *compiler, JumpKind kind, Value value, SourcePos pos)
{
    static const char *const complaints[] = {
        [JUMP_BREAK] = "break() is not inside an iteration",
        [JUMP_NEXT] = "next() is not inside a lambda, function, class or defined type",
        [JUMP_RETURN] = "return() is not inside a function, class or defined type",
    };

    error_set(run, pos, "%s", complaints[kind]);
    compiler->jump = (Jump){.kind = kind, .value = value, .message = run->error->message};
    return -1;
}

bool compiler_catch(Run *run, Compiler *compiler, JumpKind kind, Value *ret_value)
{
    if (compiler->jump.kind != kind || !error_holds(run->error, compiler->jump.message))
        return false;
    error_take(run);
    *ret_value = compiler->jump.value;
    return true;
}

int compiler_trace(Run *run, Compiler *compiler, const Resource *resource)
{
    if (error_holds(run->error, compiler->traced))
        return -1;
    compiler->traced = run->error->message;

    size_t length = 0;
    for (; resource && resource->declaration->cause; resource = resource->declaration->cause) {
        if (resource->kind == RESOURCE_PLAIN || resource->kind == RESOURCE_STAGE)
            continue;
        if (++length > TRACE_LENGTH_MAX)
            continue;
        const char *how = resource->declaration->line ? ", declared here" : ", included here";
        bool has_place = resource->pos.source && resource->kind != RESOURCE_NODE;
        error_note(run, resource->pos, "in %s%s", resource_label(run, resource), has_place ? how : "");
    }
    if (length > TRACE_LENGTH_MAX)
        error_note(run, NO_POS, "and %zu more around those", length - TRACE_LENGTH_MAX);
    return -1;
}

int compiler_note_call(Run *run, SourcePos pos, Str callee)
{
    if (!error_pos(run->error).source || run->error->notes.count >= CALLS_SHOWN_MAX)
        return -1;
    return error_note(run, pos, "in %.*s, called here", STR_ARG(callee));
}

int compiler_recover(Run *run, Compiler *compiler, const Resource *resource)
{
    ErrorList *errors = compiler->input->errors;

    compiler_trace(run, compiler, resource);
    if (!errors)
        return -1;
    const Error *error = error_take(run);
    if (error_holds(error, compiler->aftermath))
        return 0;

    /* A fault in a defined type comes up once for each resource of that type. */
    Str line = error_line(run, error);
    if (!map_has(&compiler->warned, line))
        vec_push(run, errors, error);
    map_set(run, &compiler->warned, line, error);
    return 0;
}

int compiler_fail_again(Run *run, Compiler *compiler, SourcePos pos, Str name)
{
    error_set(run, pos, "'%.*s' is missing because of an earlier error", STR_ARG(name));
    compiler->aftermath = run->error->message;
    return -1;
}

void compiler_lose(Run *run, Compiler *compiler, Str title)
{
    map_set(run, &compiler->lost_titles, str_lower(run, title), compiler);
}

bool compiler_has_lost(Run *run, const Compiler *compiler, Str title)
{
    /* What a type refers to may be declared by the classes that use it. */
    if (compiler->input->tried_type.len > 0)
        return true;
    return compiler->lost_titles.count > 0 && map_has(&compiler->lost_titles, str_lower(run, title));
}

StrList compiler_catalog_tags(Run *run, const Compiler *compiler)
{
    StrList tags = {0};
    Map seen = {0};

    FOR_EACH (name, &compiler->catalog.classes) {
        StrList parts = {0};
        tags_add(run, &parts, *name);
        FOR_EACH (part, &parts)
            map_set(run, &seen, *part, compiler);
    }
    FOR_EACH (entry, &compiler->class_tags)
        map_set(run, &seen, entry->key, compiler);
    FOR_EACH (entry, &seen)
        vec_push(run, &tags, entry->key);
    return tags;
}

int compiler_check_unshared(Run *run, const Compiler *compiler, SourcePos pos, const char *subject)
{
    if (puppet_conf_is_on(compiler->site->conf.values, "storeconfigs"))
        return error_unsupported(run, pos, "with 'storeconfigs' on, %s is not supported", subject);
    return 0;
}

void compiler_warn(Run *run, Compiler *compiler, SourcePos pos, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str message = str_vformat(run, format, arguments);
    va_end(arguments);

    Str line = str_format(run, "%s: %s", pos_text(run, pos), message.ptr);
    if (!map_has(&compiler->warned, line))
        log_warning_at(run, pos, "%s", message.ptr);
    map_set(run, &compiler->warned, line, compiler);
}

int compiler_be_strict(Run *run, Compiler *compiler)
{
    if (run->strict == STRICT_ERROR)
        return error_note(run, NO_POS, "with the setting 'strict = warning' this is only a warning");
    const Error *error = error_take(run);
    if (run->strict == STRICT_WARNING)
        compiler_warn(run, compiler, error_pos(error), "%s", error->message);
    return 0;
}
