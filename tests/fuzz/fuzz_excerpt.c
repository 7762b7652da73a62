/* A run of edits gives the same text in excerpts as in the whole, and a pattern's texts are in all that it
 * matches. The input is a script, a NUL and a file. Each byte of the script is an edit. */
#include "lang/regex.h"
#include "sys/diff.h"
#include "sys/draft/ini_excerpt.h"
#include "types/edit/pattern_texts.h"
#include "yaml/edit/data_excerpt.h"
#include "yaml/edit/edit.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EDITS_MAX 12
#define FILE_SIZE_MAX (4 * KIB)

static const char *const names[] = {"a", "b", "c", ""};

static Draft *busy_draft(Run *run, Str text)
{
    Draft *draft = draft_new(run, text);
    while (!draft_is_busy(draft))
        continue;
    return draft;
}

/* `wanted` is the edit of the whole text, `before`. */
static void check_edit(Run *run, const Excerpt *excerpt, Str edited, Str before, Str wanted)
{
    ExcerptEdit edit;
    ExcerptWindow window;
    if (!excerpt_read_edit(run, excerpt, edited, &edit)) {
        draft_set_text(excerpt->draft, wanted);
        return;
    }
    if (!str_equal(excerpt_whole_text(run, &edit), wanted))
        abort();
    if (excerpt_window(run, &edit, &window) &&
        !str_equal(diff_unified_part(run, "", window.before, "", window.after, window.lines_above),
                   diff_unified(run, "", before, "", wanted)))
        abort();
    excerpt_apply(&edit);
}

typedef struct IniEdit {
    const IniSyntax *syntax;
    Str section, key;
    StrList values;
} IniEdit;

/* False if it is refused. */
static bool edit_ini(Run *run, const IniEdit *edit, Str text, Str *ret_text)
{
    const IniSyntax *syntax = edit->syntax;
    const StrList *values = &edit->values;
    *ret_text = values->count == 0   ? ini_remove(run, syntax, text, edit->section, edit->key, NULL)
                : values->count == 1 ? ini_set(run, syntax, text, edit->section, edit->key, values->items[0])
                                     : ini_set_list(run, syntax, text, edit->section, edit->key, values);
    return ini_check_edit(run, syntax, text, *ret_text, edit->section, edit->key) == 0 || !error_take(run);
}

static Str values_of(Run *run, const IniEdit *edit, Str text)
{
    StrList values = ini_get(run, edit->syntax, text, edit->section, edit->key);
    vec_push(run, &values, ini_has_section(edit->syntax, text, edit->section) ? STR("yes") : STR("no"));
    return str_join(run, &values, STR("\r"));
}

static void check_ini(Run *run, const IniSyntax *syntax, Str script, Str text)
{
    static const char *const values[] = {"", "1", "2", "1 3"};
    Draft *draft = busy_draft(run, text);
    for (size_t i = 0; i < script.len; i++) {
        unsigned code = (unsigned char)script.ptr[i];
        IniEdit edit = {.syntax = syntax,
                        .section = str_from(names[code % 4]),
                        .key = str_from(names[code / 4 % 4 % 3]),
                        .values = str_split(run, str_from(values[code / 16 % 4]), STR(" "))};
        const Excerpt *excerpt = ini_excerpt(run, draft, syntax, edit.section, edit.key, &edit.values);
        Str wanted, edited;
        bool is_made = edit_ini(run, &edit, text, &wanted);
        if (excerpt && !str_equal(values_of(run, &edit, excerpt->text), values_of(run, &edit, text)))
            abort();
        if (excerpt && edit_ini(run, &edit, excerpt->text, &edited)) {
            if (!is_made)
                abort();
            check_edit(run, excerpt, edited, text, wanted);
        } else if (is_made) {
            draft_set_text(draft, wanted);
        }
        text = is_made ? wanted : text;
    }
    if (!str_equal(draft_text(draft), text))
        abort();
}

static void check_data(Run *run, DataFormat format, Str script, Str text)
{
    const Value values[] = {value_integer(1), value_text("x"), value_text("two\nlines\n")};
    const Source source = {.path = ""};
    Draft *draft = busy_draft(run, text);
    for (size_t i = 0; i < script.len; i++) {
        unsigned code = (unsigned char)script.ptr[i];
        DataKey key = {.format = format, .is_dotted = true};
        vec_push(run, &key.segments, value_text(names[code % 4 % 3]));
        for (unsigned rest = code / 16; rest % 4 != 0; rest /= 4)
            vec_push(run, &key.segments, value_text(names[rest % 4 - 1]));
        const Value *value = code / 4 % 4 ? &values[code / 4 % 4 - 1] : NULL;
        const Excerpt *excerpt = data_excerpt(run, draft, &key, value);
        DataEdit whole = {.text = text}, part;
        bool is_made = data_edit(run, &source, text, &key, value, &whole) == 0;
        if (excerpt && data_edit(run, &source, excerpt->text, &key, value, &part) == 0) {
            if (!is_made || part.changes != whole.changes || !str_equal(part.old_value, whole.old_value))
                abort();
            check_edit(run, excerpt, part.text, text, whole.text);
        } else {
            draft_set_text(draft, whole.text);
        }
        error_take(run);
        text = whole.text;
    }
    if (!str_equal(draft_text(draft), text))
        abort();
}

static void check_pattern(Run *run, Str pattern, Str text)
{
    StrList texts = pattern_texts(run, pattern);
    for (Str line; texts.count > 0 && str_next_line(&text, &line);) {
        int matches = regex_matches(run, pattern, line, NULL);
        if (matches < 0)
            return;
        FOR_EACH (each, &texts)
            if (matches && !str_contains(line, *each))
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str script, text;
    str_cut((Str){(const char *)data, MIN_OF(size, FILE_SIZE_MAX)}, (Str){"", 1}, &script, &text);
    check_pattern(&run, str_slice(script, 0, 32), str_slice(text, 0, 64));
    script = str_slice(script, 0, EDITS_MAX);

    IniSyntax syntaxes[] = {ini_syntax(INI_PLAIN), ini_syntax(INI_OPENSTACK), ini_syntax(INI_PLAIN),
                            ini_syntax(INI_PLAIN), ini_syntax(INI_PLAIN)};
    syntaxes[2].separator = STR(" ");
    syntaxes[3].has_lists = true;
    syntaxes[3].emptied = INI_GOES_IF_BLANK;
    syntaxes[4].spaces_bare_headers = true;
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        check_ini(&run, &syntaxes[i], script, text);
    check_data(&run, DATA_YAML, script, text);
    check_data(&run, DATA_JSON, script, text);
    return 0;
}
