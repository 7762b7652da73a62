/* INI has no standard. A line continues the setting above it, across comments and blank lines, if it is
 * indented deeper and is neither a header nor `key = value`: files in the style of git and Samba indent those
 * freely. A backslash at the end of a line continues it too, but `C:\` must not swallow the setting below. */
#include "sys/ini_entries.h"

#include <ctype.h>

static Str skip_space(Str text)
{
    while (text.len > 0 && isspace((unsigned char)text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

static bool starts_with_any(Str text, const char *characters)
{
    return text.len > 0 && text.ptr[0] && strchr(characters, text.ptr[0]);
}

static bool starts_comment(Str text)
{
    return text.len > 0 && (text.ptr[0] == '#' || text.ptr[0] == ';');
}

bool ini_is_comment(Str line)
{
    return starts_comment(skip_space(line));
}

/* Splits text that starts with a key. A separator of blanks alone is any run of blanks. */
static bool split_setting(const IniSyntax *syntax, Str text, IniEntry *entry)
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
    entry->key = str_trim(str_slice(text, 0, end));
    entry->value = skip_space(str_skip(text, end + separator.len));
    return true;
}

bool ini_commented_key(const IniSyntax *syntax, const IniEntry *entry, Str *ret_key)
{
    if (entry->kind != INI_COMMENT)
        return false;
    Str text = str_skip(entry->line.text, entry->indent);
    while (starts_comment(text))
        text = str_skip(text, 1);
    IniEntry setting;
    if (!split_setting(syntax, skip_space(text), &setting))
        return false;
    *ret_key = setting.key;
    return true;
}

bool ini_comments_out(const IniSyntax *syntax, const IniEntry *entry, Str key)
{
    Str its;
    return ini_commented_key(syntax, entry, &its) && str_equal(its, key);
}

/* header: prefix name suffix remark?  A remark is a comment, or other text on a line that could be neither a
 * setting nor a part of one. */
static bool split_header(const IniSyntax *syntax, Str bare, IniEntry *entry)
{
    Str prefix = syntax->section_prefix, suffix = syntax->section_suffix;
    if (!str_starts_with(bare, prefix))
        return false;
    Str inner = str_skip(bare, prefix.len), before, rest = inner;
    bool is_bracketed = prefix.len > 0 && suffix.len > 0;
    size_t length = STR_NOT_FOUND;
    while (is_bracketed && str_cut(rest, suffix, &before, &rest)) {
        length = inner.len - rest.len - suffix.len;
        if (ini_is_comment(rest))
            break;
    }
    if (!is_bracketed && str_ends_with(inner, suffix))
        length = inner.len - suffix.len;
    if (length == STR_NOT_FOUND)
        return false;
    Str remark = skip_space(str_skip(inner, length + suffix.len));
    if (remark.len > 0 && !starts_comment(remark) &&
        (entry->indent > 0 || split_setting(syntax, bare, &(IniEntry){0})))
        return false;
    entry->section = str_slice(inner, 0, length);
    entry->remark = remark;
    return true;
}

static IniKind classify(const IniSyntax *syntax, IniEntry *entry)
{
    Str text = skip_space(entry->line.text);
    entry->indent = entry->line.text.len - text.len;
    if (text.len == 0)
        return INI_BLANK;
    if (str_starts_with(text, syntax->section_prefix) && split_header(syntax, str_trim(text), entry))
        return INI_HEADER;
    if (starts_comment(text))
        return INI_COMMENT;
    return split_setting(syntax, text, entry) ? INI_SETTING : INI_OTHER;
}

/* Some values only happen to hold the separator: `--mode=fast`, `^user=(.*)`, `http://host/?a=b`, `six>=1.9`,
 * `mail[to=root]`. */
static bool has_likely_key(const IniEntry *setting)
{
    Str key = setting->key, text = str_skip(setting->line.text, setting->indent),
        after = str_skip(text, key.len);
    if (starts_with_any(key, "-^") || starts_with_any(str_skip(key, key.len - 1), "<>!~") ||
        str_starts_with(skip_space(after), STR("==")) ||
        str_contains(str_slice(text, 0, key.len + strlen("://")), STR("://")))
        return false;
    ptrdiff_t open = 0;
    for (Str rest = key; rest.len > 0; rest = str_skip(rest, 1))
        open += starts_with_any(rest, "([{") - starts_with_any(rest, ")]}");
    return open == 0;
}

bool ini_stands_alone(const IniEntry *entry)
{
    return entry->kind == INI_HEADER || (entry->kind == INI_SETTING && has_likely_key(entry));
}

/* Unlike that of `C:\`, such a backslash holds at any indent and past comments, as it does for systemd. */
static bool ends_in_lone_backslash(Str line)
{
    return str_ends_with(line, STR(" \\")) || str_ends_with(line, STR(",\\"));
}

/* `above` is the value's line above `next`, or empty if its backslash cannot reach that far. */
static bool continues(const IniEntry *setting, Str above, const IniEntry *next)
{
    if (next->indent > setting->indent)
        return str_ends_with(above, STR("\\")) || !ini_stands_alone(next);
    return ends_in_lone_backslash(above) && !ini_stands_alone(next);
}

static Str find_tail(const IniSyntax *syntax, const IniEntry *setting, Str text)
{
    size_t length = 0;
    Str rest = text, above = setting->line.text;
    /* Where blanks are the separator, any line of two words is a setting, and a value cannot be told from it.
     */
    bool may_continue = str_trim(syntax->separator).len > 0;
    for (Line line; may_continue && lines_next(&rest, &line);) {
        bool may_be_in_value = line.text.len == 0 || isspace((unsigned char)line.text.ptr[0]) ||
                               starts_comment(line.text) || str_ends_with(above, STR("\\"));
        if (!may_be_in_value)
            break;
        IniEntry next = {.line = line};
        next.kind = classify(syntax, &next);
        if (next.kind == INI_BLANK || next.kind == INI_COMMENT) {
            above = next.kind == INI_COMMENT && ends_in_lone_backslash(above) ? above : STR("");
        } else if (continues(setting, above, &next)) {
            above = line.text;
            length = text.len - rest.len;
        } else {
            break;
        }
    }
    return str_slice(text, 0, length);
}

bool ini_next_entry(const IniSyntax *syntax, Str *rest, IniEntry *entry)
{
    if (!lines_next(rest, &entry->line))
        return false;
    entry->number++;
    entry->kind = classify(syntax, entry);
    entry->tail = entry->kind == INI_SETTING ? find_tail(syntax, entry, *rest) : STR("");
    *rest = str_skip(*rest, entry->tail.len);
    return true;
}

Str ini_entry_value(Run *run, const IniEntry *entry)
{
    if (entry->tail.len == 0)
        return entry->value;
    Buf value = {.run = run};
    buf_add(&value, entry->value);
    for (Str rest = entry->tail, line; str_next_line(&rest, &line);) {
        if (ini_is_comment(line))
            continue;
        buf_add_char(&value, '\n');
        buf_add(&value, line);
    }
    return buf_str(&value);
}
