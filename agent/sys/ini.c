#include "sys/ini.h"

#include "base/map.h"
#include "base/utf8.h"
#include "sys/lines.h"

#include <ctype.h>

typedef enum IniLineKind {
    LINE_BLANK,
    LINE_OTHER,
    LINE_HEADER,
    LINE_SETTING,
    LINE_COMMENTED_SETTING
} IniLineKind;

typedef struct IniLine {
    Line line;
    size_t number; /* From 1. */
    IniLineKind kind;
    Str section; /* A header is in its own section. */
    size_t indent;
    Str key, value; /* The value runs to the end of the line. */
} IniLine;

/* Where things are in one section, as line numbers; 0 for nowhere. */
typedef struct Survey {
    bool exists;
    size_t last_header, last_line, last_filled_line;
    size_t commented; /* The key's first commented-out line. */
    size_t indent;    /* The least of its settings. */
    size_t total;     /* Lines in the file. */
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

static Str skip_space(Str text)
{
    while (text.len > 0 && isspace((unsigned char)text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

/* Splits text that starts with a key. A separator of blanks alone is any run of blanks. */
static bool split_setting(const IniSyntax *syntax, Str text, IniLine *line)
{
    Str separator = str_trim(syntax->separator);
    size_t end = 1;
    if (separator.len > 0) {
        size_t found = str_find(str_skip(text, 1), separator);
        end = found == STR_NOT_FOUND ? text.len : found + 1;
    } else {
        while (end < text.len && !isblank((unsigned char)text.ptr[end]))
            end++;
    }
    if (end >= text.len)
        return false;
    line->key = str_trim(str_slice(text, 0, end));
    line->value = skip_space(str_skip(text, end + separator.len));
    return true;
}

static IniLineKind classify(const IniSyntax *syntax, IniLine *line)
{
    Str text = skip_space(line->line.text), bare = str_trim(text);
    Str prefix = syntax->section_prefix, suffix = syntax->section_suffix;
    line->indent = line->line.text.len - text.len;
    if (bare.len == 0)
        return LINE_BLANK;
    if (str_starts_with(bare, prefix) && str_ends_with(str_skip(bare, prefix.len), suffix)) {
        line->section = str_slice(bare, prefix.len, bare.len - suffix.len);
        return LINE_HEADER;
    }
    size_t marks = 0;
    while (marks < text.len && (text.ptr[marks] == '#' || text.ptr[marks] == ';'))
        marks++;
    if (!split_setting(syntax, skip_space(str_skip(text, marks)), line))
        return LINE_OTHER;
    return marks > 0 ? LINE_COMMENTED_SETTING : LINE_SETTING;
}

/* *line starts zeroed, and carries the section and the number from one call to the next. */
static bool next_line(const IniSyntax *syntax, Str *rest, IniLine *line)
{
    if (!lines_next(rest, &line->line))
        return false;
    line->number++;
    line->kind = classify(syntax, line);
    return true;
}

static bool line_is(const IniLine *line, IniLineKind kind, const Target *target)
{
    return line->kind == kind && str_equal(line->key, target->key) &&
           str_equal(line->section, target->section);
}

IniSettingList ini_settings(Run *run, const IniSyntax *syntax, Str text)
{
    IniSettingList settings = {0};
    text = utf8_skip_bom(text);
    for (IniLine line = {0}; next_line(syntax, &text, &line);)
        if (line.kind == LINE_SETTING)
            vec_push(run, &settings, (IniSetting){line.section, line.key, line.value});
    return settings;
}

StrList ini_get(Run *run, const IniSyntax *syntax, Str text, Str section, Str key)
{
    Target target = {syntax, section, key};
    StrList values = {0};
    text = utf8_skip_bom(text);
    for (IniLine line = {0}; next_line(syntax, &text, &line);)
        if (line_is(&line, LINE_SETTING, &target))
            vec_push(run, &values, line.value);
    return values;
}

StrList ini_sections(Run *run, const IniSyntax *syntax, Str text)
{
    Map seen = {0};
    map_set(run, &seen, STR(""), NULL);
    text = utf8_skip_bom(text);
    for (IniLine line = {0}; next_line(syntax, &text, &line);)
        if (line.kind == LINE_HEADER)
            map_set(run, &seen, line.section, NULL);
    StrList sections = {0};
    FOR_EACH (entry, &seen)
        vec_push(run, &sections, entry->key);
    return sections;
}

static Survey survey_section(const Target *target, Str text)
{
    Survey survey = {.exists = target->section.len == 0, .indent = SIZE_MAX};
    text = utf8_skip_bom(text);
    for (IniLine line = {0}; next_line(target->syntax, &text, &line);) {
        survey.total = line.number;
        if (!str_equal(line.section, target->section))
            continue;
        survey.exists = true;
        survey.last_line = line.number;
        if (line.kind != LINE_BLANK)
            survey.last_filled_line = line.number;
        if (line.kind == LINE_HEADER)
            survey.last_header = line.number;
        if (line.kind == LINE_SETTING)
            survey.indent = MIN_OF(survey.indent, line.indent);
        if (!survey.commented && line_is(&line, LINE_COMMENTED_SETTING, target))
            survey.commented = line.number;
    }
    if (survey.indent == SIZE_MAX)
        survey.indent = 0;
    return survey;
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
        buf_add(&line, *value);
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
    Line line;
    for (size_t kept = 0; kept < after && lines_next(&editor.rest, &line); kept++)
        lines_keep(&editor, line);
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
    IniLine line = {0};
    for (bool more = true; more;) {
        IniLine above = line;
        more = next_line(syntax, &text, &line);
        if (above.kind == LINE_HEADER && (!more || line.kind == LINE_HEADER))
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
    for (IniLine line = {0}; next_line(syntax, &editor.rest, &line);) {
        bool was_bare = map_has(&bare, line.section);
        if (line.kind == LINE_HEADER && was_filled)
            lines_add(&editor, STR(""));
        if (line.kind == LINE_HEADER && was_bare)
            lines_add(&editor, STR(""));
        was_filled = was_bare && line.kind == LINE_SETTING;
        lines_keep(&editor, line.line);
    }
    return lines_finish(&editor);
}

Str ini_add_section(Run *run, const IniSyntax *syntax, Str text, Str section)
{
    return space_bare_headers(run, syntax, text,
                              add_key(run, &(Target){syntax, section}, text, &(StrList){0}));
}

Str ini_set(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, Str value)
{
    Target target = {syntax, section, key};
    StrList values = {.items = &value, .count = 1};
    size_t count = ini_get(run, syntax, text, section, key).count;
    if (count == 0)
        return space_bare_headers(run, syntax, text, add_key(run, &target, text, &values));
    if (count > 1 && syntax->dialect == INI_OPENSTACK)
        return ini_set_list(run, syntax, text, section, key, &values);

    LineEditor editor = lines_edit(run, text);
    for (IniLine line = {0}; next_line(syntax, &editor.rest, &line);) {
        Str old = line.line.text;
        if (line_is(&line, LINE_SETTING, &target))
            lines_replace(&editor, line.line,
                          str_concat(run, str_slice(old, 0, old.len - line.value.len), value));
        else
            lines_keep(&editor, line.line);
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
    for (IniLine line = {0}; next_line(target->syntax, &editor.rest, &line);)
        if (!line_is(&line, LINE_SETTING, target) || (values && !str_list_has(values, line.value)))
            lines_keep(&editor, line.line);
    return lines_finish(&editor);
}

Str ini_set_list(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values)
{
    Target target = {syntax, section, key};
    StrList old = ini_get(run, syntax, text, section, key);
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
    for (IniLine line = {0}; next_line(syntax, &editor.rest, &line);) {
        if (line_is(&line, LINE_SETTING, &target) && --left == 0)
            add_settings(&editor, &target, &survey, &missing);
        lines_keep(&editor, line.line);
    }
    return lines_finish(&editor);
}

Str ini_remove(Run *run, const IniSyntax *syntax, Str text, Str section, Str key, const StrList *values)
{
    Target target = {syntax, section, key};
    Str edited = remove_lines(run, &target, text, values);
    Survey survey = survey_section(&target, edited);
    if (syntax->dialect != INI_PLAIN || edited.len == text.len || survey.last_header != survey.last_line)
        return space_bare_headers(run, syntax, text, edited);

    LineEditor editor = lines_edit(run, edited);
    for (IniLine line = {0}; next_line(syntax, &editor.rest, &line);)
        if (line.number != survey.last_header)
            lines_keep(&editor, line.line);
    return space_bare_headers(run, syntax, text, lines_finish(&editor));
}
