#include "sys/ini.h"

#include "base/map.h"
#include "base/utf8.h"
#include "sys/ini_entries.h"

/* Where things are in one section, as numbers of entries; 0 for nowhere. */
typedef struct Survey {
    bool exists;
    bool has_remark; /* Its last header has. */
    size_t last_header, last_line, last_filled_line;
    size_t commented; /* The key's first commented-out line, if a setting can go below it. */
    size_t indent;    /* The least of its settings. */
    size_t total;     /* Entries in the file. */
} Survey;

/* One key of one section. */
typedef struct Target {
    const IniSyntax *syntax;
    Str section, key;
} Target;

IniSyntax ini_syntax(IniDialect dialect)
{
    return (IniSyntax){.dialect = dialect,
                       .separator = STR("="),
                       .section_prefix = STR("["),
                       .section_suffix = STR("]"),
                       .indent = STR(" "),
                       .indent_width = -1};
}

bool ini_has_lists(const IniSyntax *syntax)
{
    return syntax->has_lists || syntax->dialect == INI_OPENSTACK;
}

bool ini_same_section(Str one, Str other)
{
    return str_equal(str_trim(one), str_trim(other));
}

static bool sets(const IniEntry *entry, const Target *target)
{
    return entry->kind == INI_SETTING && str_equal(entry->key, target->key) &&
           ini_same_section(entry->section, target->section);
}

static void keep_entry(LineEditor *editor, const IniEntry *entry)
{
    lines_keep(editor, entry->line);
    Str rest = entry->tail;
    for (Line line; lines_next(&rest, &line);)
        lines_keep(editor, line);
}

/* What stays of a value that goes. */
static void keep_comments(LineEditor *editor, const IniEntry *entry)
{
    Str rest = entry->tail;
    for (Line line; lines_next(&rest, &line);)
        if (ini_is_comment(line.text))
            lines_keep(editor, line);
}

/* The lines of a value, with the file's line end between them. */
static Str value_text(const LineEditor *editor, Str value)
{
    return str_replace(editor->out.run, value, STR("\n"), editor->line_end);
}

IniSettingList ini_settings(Run *run, const IniSyntax *syntax, Str text)
{
    IniSettingList settings = {0};
    text = utf8_skip_bom(text);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &text, &entry);)
        if (entry.kind == INI_SETTING)
            vec_push(run, &settings,
                     (IniSetting){
                         .section = entry.section, .key = entry.key, .value = ini_entry_value(run, &entry)});
    return settings;
}

StrList ini_get(Run *run, const IniSyntax *syntax, Str text, Str section, Str key)
{
    Target target = {.syntax = syntax, .section = section, .key = key};
    StrList values = {0};
    text = utf8_skip_bom(text);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &text, &entry);)
        if (sets(&entry, &target))
            vec_push(run, &values, ini_entry_value(run, &entry));
    return values;
}

StrList ini_sections(Run *run, const IniSyntax *syntax, Str text)
{
    Map seen = {0};
    map_set(run, &seen, STR(""), NULL);
    text = utf8_skip_bom(text);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &text, &entry);)
        if (entry.kind == INI_HEADER)
            map_set(run, &seen, entry.section, NULL);
    StrList sections = {0};
    FOR_EACH (entry, &seen)
        vec_push(run, &sections, entry->key);
    return sections;
}

/* Takes the next entry that an edit of the target has to leave as it is. */
static bool next_bystander(const Target *target, Str *rest, IniEntry *entry)
{
    while (ini_next_entry(target->syntax, rest, entry))
        if (entry->kind == INI_HEADER
                ? !ini_same_section(entry->section, target->section)
                : entry->kind != INI_BLANK && entry->kind != INI_COMMENT && !sets(entry, target))
            return true;
    return false;
}

int ini_check_edit(Run *run, const IniSyntax *syntax, Str before, Str after, Str section, Str key)
{
    Target target = {.syntax = syntax, .section = section, .key = key};
    Str old_rest = utf8_skip_bom(before), rest = utf8_skip_bom(after);
    for (IniEntry old = {0}, entry = {0}; next_bystander(&target, &old_rest, &old);) {
        bool is_kept = false;
        while (!is_kept && next_bystander(&target, &rest, &entry))
            is_kept = str_equal(str_trim(entry.line.text), str_trim(old.line.text));
        if (!is_kept || !str_equal(str_trim(entry.tail), str_trim(old.tail)))
            return error_set(run, NO_POS,
                             "line %zu would join another line in one value; look at the indents and "
                             "backslashes around it",
                             lines_count(str_slice(before, 0, before.len - old_rest.len - old.tail.len)));
    }
    return 0;
}

/* Whether the next line of substance is one that a setting above it might take for its own. */
static bool starts_with_stray(const IniSyntax *syntax, Str text)
{
    for (IniEntry entry = {0}; ini_next_entry(syntax, &text, &entry);)
        if (entry.kind != INI_BLANK && entry.kind != INI_COMMENT)
            return entry.indent > 0 && !ini_stands_alone(&entry);
    return false;
}

static Survey survey_section(const Target *target, Str text)
{
    Survey survey = {.exists = ini_same_section(target->section, STR("")), .indent = SIZE_MAX};
    bool is_commented = false;
    text = utf8_skip_bom(text);
    for (IniEntry entry = {0}; ini_next_entry(target->syntax, &text, &entry);) {
        survey.total = entry.number;
        if (!ini_same_section(entry.section, target->section))
            continue;
        survey.exists = true;
        survey.last_line = entry.number;
        if (entry.kind != INI_BLANK)
            survey.last_filled_line = entry.number;
        if (entry.kind == INI_HEADER) {
            survey.last_header = entry.number;
            survey.has_remark = entry.remark.len > 0;
        }
        if (entry.kind == INI_SETTING)
            survey.indent = MIN_OF(survey.indent, entry.indent);
        if (!is_commented && ini_comments_out(target->syntax, &entry, target->key)) {
            is_commented = true;
            survey.commented = starts_with_stray(target->syntax, text) ? 0 : entry.number;
        }
    }
    if (survey.indent == SIZE_MAX)
        survey.indent = 0;
    return survey;
}

bool ini_has_section(const IniSyntax *syntax, Str text, Str section)
{
    return survey_section(&(Target){.syntax = syntax, .section = section}, text).exists;
}

static void add_settings(LineEditor *editor, const Target *target, const Survey *survey,
                         const StrList *values)
{
    const IniSyntax *syntax = target->syntax;
    size_t width = syntax->indent_width < 0 ? survey->indent : (size_t)syntax->indent_width;
    FOR_EACH (value, values) {
        Buf line = {.run = editor->out.run};
        for (size_t i = 0; i < width; i++)
            buf_add(&line, syntax->indent);
        buf_add(&line, target->key);
        buf_add(&line, syntax->separator);
        buf_add(&line, value_text(editor, *value));
        lines_add(editor, buf_str(&line));
    }
}

/* Adds lines for a key that has none, and its section if need be. */
static Str add_key(Run *run, const Target *target, Str text, const StrList *values)
{
    const IniSyntax *syntax = target->syntax;
    bool plain = syntax->dialect == INI_PLAIN;
    Survey survey = survey_section(target, text);
    size_t after = !survey.exists     ? survey.total
                   : survey.commented ? survey.commented
                   : plain            ? survey.last_filled_line
                                      : survey.last_line;

    LineEditor editor = lines_edit(run, text);
    for (IniEntry entry = {0}; entry.number < after && ini_next_entry(syntax, &editor.rest, &entry);)
        keep_entry(&editor, &entry);
    if (!survey.exists) {
        if (plain && (survey.total > 0 || syntax->spaces_bare_headers))
            lines_add(&editor, STR(""));
        Str opened = str_concat(run, syntax->section_prefix, target->section);
        lines_add(&editor, str_concat(run, opened, syntax->section_suffix));
    }
    add_settings(&editor, target, &survey, values);
    /* A first setting above the first header is set apart from it. */
    if (plain && survey.exists && survey.last_line == 0 && survey.total > 0 && values->count > 0)
        lines_add(&editor, STR(""));
    return lines_finish(&editor);
}

/* The sections whose header no line follows, not even a blank one. */
static Map bare_sections(Run *run, const IniSyntax *syntax, Str text)
{
    Map bare = {0};
    text = utf8_skip_bom(text);
    IniEntry entry = {0};
    for (bool more = true; more;) {
        IniEntry above = entry;
        more = ini_next_entry(syntax, &text, &entry);
        if (above.kind == INI_HEADER && (!more || entry.kind == INI_HEADER))
            map_set(run, &bare, above.section, NULL);
    }
    return bare;
}

/* Ends an edit that made `after` of `before`. A bare section that got a setting is set apart from the next
 * too. */
static Str space_bare_headers(Run *run, const IniSyntax *syntax, Str before, Str after)
{
    if (syntax->dialect != INI_PLAIN || !syntax->spaces_bare_headers || str_equal(before, after))
        return after;
    Map bare = bare_sections(run, syntax, before);
    bool was_filled = false;
    LineEditor editor = lines_edit(run, after);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &editor.rest, &entry);) {
        bool was_bare = map_has(&bare, entry.section);
        if (entry.kind == INI_HEADER && was_filled)
            lines_add(&editor, STR(""));
        if (entry.kind == INI_HEADER && was_bare)
            lines_add(&editor, STR(""));
        was_filled = was_bare && entry.kind == INI_SETTING;
        keep_entry(&editor, &entry);
    }
    return lines_finish(&editor);
}

Str ini_add_section(Run *run, const IniSyntax *syntax, Str text, Str section)
{
    return space_bare_headers(
        run, syntax, text,
        add_key(run, &(Target){.syntax = syntax, .section = section}, text, &(StrList){0}));
}

Str ini_set(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, Str value)
{
    Target target = {.syntax = syntax, .section = section, .key = key};
    StrList values = {.items = &value, .count = 1};
    size_t count = ini_get(run, syntax, text, section, key).count;
    if (count == 0)
        return space_bare_headers(run, syntax, text, add_key(run, &target, text, &values));
    if (count > 1 && ini_has_lists(syntax))
        return ini_set_list(run, syntax, text, section, key, &values);

    LineEditor editor = lines_edit(run, text);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &editor.rest, &entry);) {
        Str old = entry.line.text;
        if (!sets(&entry, &target)) {
            keep_entry(&editor, &entry);
            continue;
        }
        Str start = str_slice(old, 0, old.len - entry.value.len);
        lines_replace(&editor, entry.line, str_concat(run, start, value_text(&editor, value)));
        keep_comments(&editor, &entry);
    }
    return space_bare_headers(run, syntax, text, lines_finish(&editor));
}

/* The items of `list` that `others` lacks. */
static StrList list_without(Run *run, const StrList *list, const StrList *others)
{
    StrList rest = {0};
    FOR_EACH (item, list)
        if (!str_list_has(others, *item))
            vec_push(run, &rest, *item);
    return rest;
}

static Str remove_lines(Run *run, const Target *target, Str text, const StrList *values)
{
    LineEditor editor = lines_edit(run, text);
    for (IniEntry entry = {0}; ini_next_entry(target->syntax, &editor.rest, &entry);)
        if (!sets(&entry, target) || (values && !str_list_has(values, ini_entry_value(run, &entry))))
            keep_entry(&editor, &entry);
        else
            keep_comments(&editor, &entry);
    return lines_finish(&editor);
}

/* The key has `count` lines. */
static Str replace_lines(Run *run, const Target *target, Str text, size_t count, const StrList *values)
{
    LineEditor editor = lines_edit(run, text);
    for (IniEntry entry = {0}; ini_next_entry(target->syntax, &editor.rest, &entry);) {
        if (!sets(&entry, target)) {
            keep_entry(&editor, &entry);
            continue;
        }
        Str start = str_slice(entry.line.text, 0, entry.line.text.len - entry.value.len);
        if (--count == 0)
            FOR_EACH (value, values)
                lines_add(&editor, str_concat(run, start, value_text(&editor, *value)));
        keep_comments(&editor, &entry);
    }
    return lines_finish(&editor);
}

Str ini_set_list(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values)
{
    Target target = {.syntax = syntax, .section = section, .key = key};
    StrList old = ini_get(run, syntax, text, section, key);
    if (syntax->dialect == INI_PLAIN)
        return space_bare_headers(run, syntax, text,
                                  old.count > 0 ? replace_lines(run, &target, text, old.count, values)
                                                : add_key(run, &target, text, values));
    StrList unwanted = list_without(run, &old, values), missing = list_without(run, values, &old);
    if (unwanted.count > 0)
        text = remove_lines(run, &target, text, &unwanted);
    if (missing.count == 0)
        return text;
    size_t left = old.count - unwanted.count;
    if (left == 0)
        return add_key(run, &target, text, &missing);

    /* As in openstacklib, new values go in front of the key's last line. */
    Survey survey = survey_section(&target, text);
    LineEditor editor = lines_edit(run, text);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &editor.rest, &entry);) {
        if (sets(&entry, &target) && --left == 0)
            add_settings(&editor, &target, &survey, &missing);
        keep_entry(&editor, &entry);
    }
    return lines_finish(&editor);
}

Str ini_remove(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values)
{
    Target target = {.syntax = syntax, .section = section, .key = key};
    Str edited = remove_lines(run, &target, text, values);
    Survey survey = survey_section(&target, edited);
    size_t last = syntax->emptied == INI_GOES_IF_BLANK ? survey.last_filled_line : survey.last_line;
    if (syntax->dialect != INI_PLAIN || syntax->emptied == INI_STAYS || edited.len == text.len ||
        survey.last_header == 0 || survey.last_header != last || survey.has_remark)
        return space_bare_headers(run, syntax, text, edited);

    LineEditor editor = lines_edit(run, edited);
    for (IniEntry entry = {0}; ini_next_entry(syntax, &editor.rest, &entry);)
        if (entry.number < survey.last_header || entry.number > survey.last_line)
            keep_entry(&editor, &entry);
    return space_bare_headers(run, syntax, text, lines_finish(&editor));
}
