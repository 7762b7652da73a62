#include "sys/lines.h"

#include "base/utf8.h"

bool lines_next(Str *rest, Line *ret_line)
{
    Str start = *rest, text;
    if (!str_next_line(rest, &text))
        return false;
    *ret_line = (Line){.text = text, .whole = str_slice(start, 0, start.len - rest->len)};
    return true;
}

size_t lines_count(Str text)
{
    size_t count = 0;
    for (Str line; str_next_line(&text, &line);)
        count++;
    return count;
}

LineEditor lines_edit(Run *run, Str text)
{
    LineEditor editor = {.rest = utf8_skip_bom(text), .out = {.run = run}, .line_end = STR("\n")};
    Str probe = editor.rest;
    Line first;
    if (lines_next(&probe, &first) && str_ends_with(first.whole, STR("\r\n")))
        editor.line_end = STR("\r\n");
    /* Most edits add little, and a buffer that grows leaves its old copies in the arena. */
    buf_reserve(&editor.out, text.len + KIB / 4);
    buf_add(&editor.out, str_slice(text, 0, text.len - editor.rest.len));
    return editor;
}

void lines_keep(LineEditor *editor, Line line)
{
    lines_replace(editor, line, line.text);
}

void lines_add(LineEditor *editor, Str text)
{
    if (editor->unended)
        buf_add(&editor->out, editor->line_end);
    buf_add(&editor->out, text);
    buf_add(&editor->out, editor->line_end);
    editor->unended = false;
}

void lines_replace(LineEditor *editor, Line old, Str text)
{
    buf_add(&editor->out, text);
    buf_add(&editor->out, str_skip(old.whole, old.text.len));
    editor->unended = !str_ends_with(old.whole, STR("\n"));
}

Str lines_finish(LineEditor *editor)
{
    buf_add(&editor->out, editor->rest);
    editor->rest = (Str){0};
    return buf_str(&editor->out);
}

Str lines_append(Run *run, Str text, Str line)
{
    LineEditor editor = lines_edit(run, text);
    for (Line old; lines_next(&editor.rest, &old);)
        lines_keep(&editor, old);
    lines_add(&editor, line);
    return lines_finish(&editor);
}
