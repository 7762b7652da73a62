#include "lang/mounts.h"

#include "base/buf.h"
#include "base/path.h"
#include "base/utf8.h"

typedef struct Reader {
    Run *run;
    Hash *mounts;
    Str section;
} Reader;

static int read_heading(Reader *reader, Str line)
{
    reader->section = str_slice(line, 1, line.len - 1);
    if (!str_ends_with(line, STR("]")) || reader->section.len == 0)
        return error_set(reader->run, NO_POS, "expected a name in brackets");
    if (hash_get(reader->mounts, value_string(reader->section)))
        return error_set(reader->run, NO_POS, "'%.*s' is defined twice", STR_ARG(reader->section));
    hash_set(reader->run, reader->mounts, value_string(reader->section), UNDEF);
    return 0;
}

/* '[' NAME ']' | 'path' FOLDER | ('allow' | 'deny') WHO. The last two are about other hosts. */
static int read_line(Reader *reader, Str line)
{
    Str word;

    line = str_trim(str_slice(line, 0, str_find(line, STR("#"))));
    if (str_starts_with(line, STR("[")))
        return read_heading(reader, line);
    if (!str_next_word(&line, &word) || str_is(word, "allow") || str_is(word, "deny"))
        return 0;
    line = str_trim(line);
    if (!str_is(word, "path") || reader->section.len == 0)
        return error_set(reader->run, NO_POS, "expected [NAME], and below it 'path FOLDER'");
    if (!path_is_absolute(line) || str_has_nul(line))
        return error_set(reader->run, NO_POS, "'path' needs an absolute path after it, and no '='");
    hash_set(reader->run, reader->mounts, value_string(reader->section), value_string(line));
    return 0;
}

int mounts_parse(Run *run, const char *file, Str text, Hash *ret_mounts)
{
    Hash mounts = {0};
    Reader reader = {.run = run, .mounts = &mounts};
    Str line;

    text = utf8_skip_bom(text);
    for (size_t number = 1; str_next_line(&text, &line); number++)
        if (read_line(&reader, line) < 0)
            return error_wrap(run, NO_POS, "%s:%zu", file, number);
    *ret_mounts = mounts;
    return 0;
}

static int add_fact(Buf *out, const Variables *facts, Str name)
{
    Value value = UNDEF;

    TRY(facts->get(out->run, facts->context, name, &value));
    if (value.kind != VALUE_STRING || str_has_nul(value.string))
        return error_set(out->run, NO_POS, "its path needs the fact '%.*s'", STR_ARG(name));
    buf_add(out, value.string);
    return 0;
}

int mounts_expand(Run *run, Str folder, const Variables *facts, Str *ret_folder)
{
    Buf out = {.run = run};
    Str before;

    while (str_cut(folder, STR("%"), &before, &folder)) {
        char letter = *(folder.len ? folder.ptr : "%");
        buf_add(&out, before);
        if (letter == 'h' || letter == 'H')
            TRY(add_fact(&out, facts, STR("hostname")));
        if (letter == 'H')
            buf_add_char(&out, '.');
        if (letter == 'd' || letter == 'H')
            TRY(add_fact(&out, facts, STR("domain")));
        if (letter != 'h' && letter != 'H' && letter != 'd')
            buf_printf(&out, "%%%.*s", letter != '%', &letter);
        folder = str_skip(folder, 1);
    }
    buf_add(&out, before);
    *ret_folder = buf_str(&out);
    return 0;
}
