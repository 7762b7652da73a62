#include "base/error.h"
#include "base/buf.h"
#include "base/run.h"
#include "base/secrets.h"
#include "base/utf8.h"

#include <string.h>

/* A longer source line is generated data, and no help on a screen. */
#define EXCERPT_SIZE_MAX 400

void error_raise(Run *run, Error error, SourcePos pos, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error.message = str_vformat(run, format, arguments).ptr;
    va_end(arguments);

    error.pos = pos;
    if (error.errnum)
        error.message = text_format(run, "%s: %s", error.message, strerror(error.errnum));
    if (error.cause) {
        error.errnum = error.cause->errnum;
        error.unsupported = error.cause->unsupported;
    }
    Error *stored = NEW(run, Error);
    *stored = error;
    run->error = stored;
}

/* Others may hold the current error, so it is changed in a copy. */
static Error *amend(Run *run)
{
    Error *copy = NEW(run, Error);
    *copy = run->error ? *run->error : (Error){.message = "failed"};
    copy->notes.capacity = copy->notes.count;
    run->error = copy;
    return copy;
}

void error_add_note(Run *run, SourcePos pos, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ErrorNote note = {pos, str_vformat(run, format, arguments).ptr};
    va_end(arguments);
    Error *error = amend(run);
    vec_push(run, &error->notes, note);
}

void error_fill_place(Run *run, SourcePos pos)
{
    if (!error_pos(run->error).source)
        amend(run)->pos = pos;
}

const Error *error_take(Run *run)
{
    const Error *error = run->error;
    run->error = NULL;
    return error;
}

SourcePos error_pos(const Error *error)
{
    SourcePos pos = NO_POS;
    for (; error; error = error->cause)
        if (error->pos.source)
            pos = error->pos;
    return pos;
}

Str error_message(Run *run, const Error *error)
{
    Buf out = {.run = run};
    for (; error; error = error->cause)
        buf_printf(&out, "%s%s", error->message, error->cause ? ": " : "");
    return buf_str(&out);
}

const char *pos_text(Run *run, SourcePos pos)
{
    if (!pos.source)
        return "";
    if (!pos.line)
        return pos.source->path;
    if (!pos.column)
        return text_format(run, "%s:%u", pos.source->path, pos.line);
    return text_format(run, "%s:%u:%u", pos.source->path, pos.line, pos.column);
}

Str error_line(Run *run, const Error *error)
{
    SourcePos pos = error_pos(error);
    Str message = error_message(run, error);
    return pos.source ? str_format(run, "%s: %s", pos_text(run, pos), message.ptr) : message;
}

static void add_excerpt(Buf *out, SourcePos pos)
{
    if (!pos.source || pos.source->secret || !pos.line)
        return;
    Str rest = utf8_skip_bom(pos.source->text), line = {0};
    for (uint32_t number = 0; number < pos.line; number++)
        if (!str_next_line(&rest, &line))
            return;
    /* A literal in Sensitive() is not known as a secret until it has been evaluated. */
    if (line.len > EXCERPT_SIZE_MAX || str_contains(line, STR("Sensitive(")) ||
        secrets_found_in(out->run, line))
        return;

    Str margin = str_format(out->run, "%u", pos.line);
    buf_printf(out, "\n%s | %.*s", margin.ptr, STR_ARG(line));
    if (!pos.column)
        return;
    buf_printf(out, "\n%*s | ", (int)margin.len, "");
    uint32_t code;
    for (Str before = str_slice(line, 0, utf8_offset(line, pos.column - 1)); before.len;) {
        before = str_skip(before, utf8_decode(before, &code));
        buf_add_char(out, code == '\t' ? '\t' : ' ');
    }
    buf_add_char(out, '^');
}

Str error_render(Run *run, const Error *error)
{
    Buf out = {.run = run};
    buf_add(&out, error_line(run, error));
    add_excerpt(&out, error_pos(error));

    VEC(const Error *) chain = {0};
    for (; error; error = error->cause)
        vec_push(run, &chain, error);
    while (chain.count--) {
        FOR_EACH (note, &chain.items[chain.count]->notes) {
            buf_add_char(&out, '\n');
            if (note->pos.source)
                buf_printf(&out, "%s: ", pos_text(run, note->pos));
            buf_add_text(&out, note->text);
        }
    }
    return buf_str(&out);
}
