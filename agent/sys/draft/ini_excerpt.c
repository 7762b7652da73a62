/* Most lines of an INI file are what they are wherever they stand, but for their section. The others, which
 * may continue the value above them, are strays. An excerpt has:
 *   - the first line that no edit of the key removes, since new lines may take their ending from it;
 *   - the key's lines, set or commented out;
 *   - of each part of its section, the header, the last lines, and the header that follows;
 *   - one other setting of the section for each indent;
 *   - every stray, with the lines up to the one that it may continue;
 *   - the header of each of those, so that each is in its own section.
 * A gap is a comment. So it is never a part of a value, and keeps a section from seeming empty.
 *
 * There is no excerpt if a backslash may join a line that is no stray, or if the edit may write a stray. */
#include "sys/draft/ini_excerpt.h"

#include "sys/draft/index.h"
#include "sys/ini_entries.h"

/* A header and the lines below it. The first part has no header. */
typedef struct SectionPart {
    DraftLine *header;
    Str name;
    struct SectionPart *next; /* It may be gone. */
} SectionPart;

typedef struct IniIndex {
    size_t seen, seams_seen;
    SectionPart top;
    VEC(SectionPart *) parts; /* By the line's id. */
    Map headers;              /* By section. */
    Map keys;                 /* By name_in. */
    Map indents;              /* From a section to a map of its settings by their indent. */
    DraftLines strays;
    DraftLines bare; /* The headers that had no line below them. */
    bool has_backslash, has_indents;
} IniIndex;

typedef struct Picker {
    Run *run;
    Draft *draft;
    IniIndex *index;
    const IniSyntax *syntax;
    Str section, key;
    DraftLines picked;
} Picker;

static IniEntry read_line(const IniSyntax *syntax, Str line)
{
    IniEntry entry = {0};
    ini_next_entry(syntax, &line, &entry);
    return entry;
}

static bool has_substance(const IniEntry *entry)
{
    return entry->kind != INI_BLANK && entry->kind != INI_COMMENT;
}

static Str name_in(Run *run, Str section, Str key)
{
    return str_concat(run, str_concat(run, section, STR("\n")), key);
}

/* The index. */

static SectionPart *part_of(IniIndex *index, const DraftLine *line)
{
    return line ? index->parts.items[line->id] : &index->top;
}

static bool is_header(IniIndex *index, const DraftLine *line)
{
    return line && part_of(index, line)->header == line;
}

static void add_setting(Run *run, IniIndex *index, Str section, const IniEntry *entry, DraftLine *line)
{
    index_add(run, &index->keys, name_in(run, section, entry->key), line);
    if (!ini_stands_alone(entry))
        return;
    Map *indents = map_get(&index->indents, section);
    if (!indents)
        map_set(run, &index->indents, section, indents = NEW(run, Map));
    index_add(run, indents, str_slice(line->line.text, 0, entry->indent), line);
}

static void add_line(Run *run, IniIndex *index, const IniSyntax *syntax, DraftLine *line)
{
    IniEntry entry = read_line(syntax, line->line.whole);
    SectionPart *part = part_of(index, line->previous);
    Str key;
    if (entry.kind == INI_HEADER) {
        SectionPart *above = part;
        part = NEW(run, SectionPart);
        *part = (SectionPart){.header = line, .name = str_trim(entry.section), .next = above->next};
        above->next = part;
        index_add(run, &index->headers, part->name, line);
        if (is_header(index, line->previous))
            vec_push(run, &index->bare, line->previous);
        vec_push(run, &index->bare, line);
    } else if (entry.kind == INI_SETTING) {
        add_setting(run, index, part->name, &entry, line);
    } else if (ini_commented_key(syntax, &entry, &key)) {
        index_add(run, &index->keys, name_in(run, part->name, key), line);
    }
    index->parts.items[line->id] = part;
    if (!has_substance(&entry))
        return;
    index->has_backslash |= str_ends_with(line->line.text, STR("\\"));
    if (ini_stands_alone(&entry))
        index->has_indents |= entry.indent > 0;
    else
        vec_push(run, &index->strays, line);
}

static void add_news(Run *run, Draft *draft, IniIndex *index, const IniSyntax *syntax)
{
    while (index->parts.count < draft->added.count)
        vec_push(draft->run, &index->parts, NULL);
    DraftLines news = draft_news(run, draft, &index->seen);
    FOR_EACH (line, &news)
        add_line(draft->run, index, syntax, *line);
}

/* False if an edit has moved lines that it left alone to another section. */
static bool check_seams(Draft *draft, IniIndex *index)
{
    for (; index->seams_seen < draft->seams.count; index->seams_seen++) {
        const DraftLine *line = draft->seams.items[index->seams_seen];
        if (line->is_gone)
            continue;
        if (!is_header(index, line) && part_of(index, line) != part_of(index, line->previous))
            return false;
        if (is_header(index, line->previous))
            vec_push(draft->run, &index->bare, line->previous);
    }
    return true;
}

static IniIndex *updated_index(Run *run, Draft *draft, const IniSyntax *syntax)
{
    Str fields[] = {STR("ini"), str_trim(syntax->separator), syntax->section_prefix, syntax->section_suffix};
    Str name = str_join(run, &(StrList){.items = fields, .count = COUNT_OF(fields)}, (Str){"", 1});
    IniIndex *index = draft_index(draft, name, sizeof *index);
    add_news(run, draft, index, syntax);
    if (!check_seams(draft, index)) {
        *index = (IniIndex){.seams_seen = draft->seams.count};
        add_news(run, draft, index, syntax);
    }
    return index;
}

static bool has_bare_header(const Draft *draft, IniIndex *index)
{
    for (; index->bare.count > 0; index->bare.count--) {
        const DraftLine *header = index->bare.items[index->bare.count - 1];
        if (!header->is_gone && is_header(index, header->next))
            return true;
    }
    return is_header(index, draft->last);
}

/* Picking. */

static void pick(Picker *picker, DraftLine *line)
{
    if (!line)
        return;
    vec_push(picker->run, &picker->picked, line);
    DraftLine *header = part_of(picker->index, line)->header;
    if (header)
        vec_push(picker->run, &picker->picked, header);
}

/* With the lines above it, through the first of substance. */
static void pick_with_lead(Picker *picker, DraftLine *line)
{
    pick(picker, line);
    for (bool is_found = false; !is_found && (line = line->previous);) {
        IniEntry entry = read_line(picker->syntax, line->line.whole);
        is_found = has_substance(&entry);
        pick(picker, line);
    }
}

static bool sets_key(const Picker *picker, const IniEntry *entry)
{
    return entry->kind == INI_SETTING && str_equal(entry->key, picker->key);
}

/* Whether no edit of the key removes it. */
static bool stays(const Picker *picker, const DraftLine *line)
{
    IniEntry entry = read_line(picker->syntax, line->line.whole);
    return entry.kind == INI_COMMENT || (ini_stands_alone(&entry) && !sets_key(picker, &entry));
}

static void pick_start(Picker *picker)
{
    for (DraftLine *line = picker->draft->first; line; line = line->next) {
        pick(picker, line);
        if (stays(picker, line))
            break;
    }
}

/* Its end is taken back to a line that stays. */
static void pick_part(Picker *picker, SectionPart *part)
{
    while (part->next && part->next->header->is_gone)
        part->next = part->next->next;
    DraftLine *following = part->next ? part->next->header : NULL;
    pick(picker, part->header);
    pick(picker, following);
    for (DraftLine *line = following ? following->previous : picker->draft->last; line;
         line = line->previous) {
        pick(picker, line);
        if (stays(picker, line))
            break;
    }
}

static void pick_indents(Picker *picker)
{
    const Map *indents = map_get(&picker->index->indents, picker->section);
    for (size_t i = 0; indents && i < indents->count; i++) {
        DraftLines *lines = indents->items[i].value;
        for (size_t at = lines->count; at-- > 0;) {
            DraftLine *line = lines->items[at];
            IniEntry entry = read_line(picker->syntax, line->line.whole);
            if (line->is_gone) {
                lines->items[at] = lines->items[--lines->count];
            } else if (!sets_key(picker, &entry)) {
                pick(picker, line);
                break;
            }
        }
    }
}

static bool is_plain_line(Run *run, const IniSyntax *syntax, Str key, Str separator, Str value)
{
    Str line = str_concat(run, str_concat(run, key, separator), value);
    IniEntry entry = read_line(syntax, line);
    return entry.kind == INI_SETTING && str_equal(entry.key, key) && ini_stands_alone(&entry) &&
           !str_contains(line, STR("\n")) && !str_ends_with(line, STR("\\"));
}

/* Whether the lines that an edit writes are no strays, and take no other line for their own. One that is
 * rewritten keeps its separator, which may have no blanks. */
static bool writes_plainly(Run *run, const IniSyntax *syntax, Str key, const StrList *values)
{
    Str tight = str_trim(syntax->separator);
    bool is_plain = str_trim(syntax->indent).len == 0 && !str_contains(syntax->indent, STR("\n"));
    FOR_EACH (value, values)
        is_plain = is_plain && is_plain_line(run, syntax, key, syntax->separator, *value) &&
                   (tight.len == 0 || is_plain_line(run, syntax, key, tight, *value));
    return is_plain;
}

const Excerpt *ini_excerpt(Run *run, Draft *draft, const IniSyntax *syntax, Str section, Str key,
                           const StrList *values)
{
    if (read_line(syntax, excerpt_gap(run, "#")).kind != INI_COMMENT ||
        (values && key.len > 0 && !writes_plainly(run, syntax, key, values)))
        return NULL;
    IniIndex *index = updated_index(run, draft, syntax);
    if ((index->has_backslash && (index->has_indents || syntax->indent_width > 0)) ||
        (syntax->spaces_bare_headers && has_bare_header(draft, index)))
        return NULL;

    Picker picker = {.run = run,
                     .draft = draft,
                     .index = index,
                     .syntax = syntax,
                     .section = str_trim(section),
                     .key = key};
    draft_drop_gone(&index->strays);
    FOR_EACH (line, &index->strays)
        pick_with_lead(&picker, *line);
    DraftLines lines = index_get(&index->keys, name_in(run, picker.section, key));
    FOR_EACH (line, &lines) {
        pick(&picker, *line);
        /* If it goes, a stray below it may continue the line above. */
        if (index->strays.count > 0 && !ini_is_comment((*line)->line.text))
            pick_with_lead(&picker, *line);
    }
    if (picker.section.len == 0)
        pick_part(&picker, &index->top);
    lines = index_get(&index->headers, picker.section);
    FOR_EACH (line, &lines)
        pick_part(&picker, part_of(index, *line));
    pick_indents(&picker);
    pick_start(&picker);
    pick(&picker, draft->last);
    return excerpt_new(run, draft, picker.picked, "#");
}
