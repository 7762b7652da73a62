#include "yaml/edit/splice.h"

#include "sys/lines.h"

/* Which fields of a layout were taken from the file. */
typedef enum Learnt {
    LEARNT_MAP_INDENT = 1 << 0,
    LEARNT_LIST_INDENT = 1 << 1,
    LEARNT_DASH_WIDTH = 1 << 2,
    LEARNT_COLON = 1 << 3,
    LEARNT_COMMA = 1 << 4,
    LEARNT_INDENT = 1 << 5,
} Learnt;

typedef struct Student {
    const Outline *outline;
    Layout layout;
    unsigned learnt;
} Student;

static bool is_news(Student *student, Learnt field)
{
    bool is_known = student->learnt & field;
    student->learnt |= field;
    return !is_known;
}

static void learn_from_block(Student *student, const Entry *entry)
{
    const Outline *outline = student->outline;
    const Part *value = entry->value;
    if (!entry->key) {
        if (value->start < value->end && outline_same_line(outline, entry->start, value->start) &&
            value->start > entry->start + 1 && is_news(student, LEARNT_DASH_WIDTH))
            student->layout.dash_width = value->start - entry->start;
        return;
    }
    if (!part_is_collection(value) || value->style != STYLE_BLOCK ||
        !outline_starts_line(outline, value->body))
        return;
    size_t outer = outline_column(outline, entry->start), inner = outline_column(outline, value->body);
    if (value->kind == PART_MAP && inner > outer && is_news(student, LEARNT_MAP_INDENT))
        student->layout.map_indent = inner - outer;
    if (value->kind == PART_LIST && inner >= outer && is_news(student, LEARNT_LIST_INDENT))
        student->layout.list_indent = inner - outer;
}

/* Whether it is only that sign and blanks. */
static bool is_only(Str text, const char *sign)
{
    return str_is(str_trim(text), sign) && !str_contains(text, STR("\n"));
}

static void learn_from_json(Student *student, const Part *parent, const Entry *entry)
{
    const Outline *outline = student->outline;
    Str colon = entry->key ? str_slice(outline->text, entry->key->end, entry->value->start) : STR("");
    if (is_only(colon, ":") && !str_contains(colon, STR("  ")) && is_news(student, LEARNT_COLON))
        student->layout.colon = colon;
    if (entry > parent->entries.items) {
        Str comma = str_slice(outline->text, entry[-1].value->end, entry->start);
        if (is_only(comma, ",") && is_news(student, LEARNT_COMMA))
            student->layout.comma = comma;
    } else if (!(student->learnt & LEARNT_INDENT) && outline_starts_line(outline, entry->start)) {
        size_t line = outline_line_start(outline, parent->body);
        size_t inner = outline_line_start(outline, entry->start) + outline_skip_blanks(outline, line) - line;
        if (inner < entry->start && is_news(student, LEARNT_INDENT))
            student->layout.indent = str_slice(outline->text, inner, entry->start);
    }
}

static void learn_from(Student *student, const Part *parent, const Entry *entry)
{
    if (student->outline->format == DATA_JSON)
        learn_from_json(student, parent, entry);
    else if (parent->style == STYLE_BLOCK)
        learn_from_block(student, entry);
}

unsigned splicer_study(const Outline *outline, const Part *parent, const Entry *entry, Lessons *lessons)
{
    Student student = {.outline = outline};
    learn_from(&student, parent, entry);
    const Layout *shown = &student.layout;
    /* In the order of Learnt. */
    const uint64_t examples[LESSON_COUNT] = {shown->map_indent,      shown->list_indent,
                                             shown->dash_width,      str_hash(shown->colon),
                                             str_hash(shown->comma), str_hash(shown->indent)};
    for (size_t i = 0; i < LESSON_COUNT; i++) {
        if (student.learnt & ~lessons->learnt & 1U << i)
            lessons->examples[i] = examples[i];
        lessons->is_mixed |= student.learnt & 1U << i && lessons->examples[i] != examples[i];
    }
    lessons->learnt |= student.learnt;
    return student.learnt;
}

/* `known` has been studied. */
static void study(Student *student, const Part *part, const Part *known)
{
    if (part == known)
        return;
    FOR_EACH (entry, &part->entries)
        learn_from(student, part, entry);
    FOR_EACH (entry, &part->entries)
        study(student, entry->value, known);
}

Splicer splicer_new(const Outline *outline, const Part *const *path, size_t length, bool is_wary)
{
    Student student = {.outline = outline, .layout = layout_default(outline->format)};
    Layout *layout = &student.layout;
    for (size_t i = length; i-- > 0;)
        study(&student, path[i], i + 1 < length ? path[i + 1] : NULL);
    if (!(student.learnt & LEARNT_LIST_INDENT))
        layout->list_indent = layout->map_indent;
    if (!(student.learnt & LEARNT_MAP_INDENT) && layout->list_indent > 0)
        layout->map_indent = layout->list_indent;
    if (!(student.learnt & LEARNT_COMMA) && str_is(layout->colon, ":"))
        layout->comma = STR(",");
    if (!(student.learnt & LEARNT_COLON) && str_is(layout->comma, ","))
        layout->colon = STR(":");
    if (outline->format == DATA_JSON && outline->root->entries.count == 0)
        layout->indent = STR("  ");
    layout->avoids_block_scalars = is_wary;
    return (Splicer){.outline = outline, .layout = *layout, .is_wary = is_wary};
}

void splicer_add(Splicer *splicer, size_t start, size_t end, Str text)
{
    vec_push(splicer->outline->run, &splicer->splices, (Splice){.start = start, .end = end, .text = text});
}

void splicer_add_document(Splicer *splicer, size_t offset, Str text)
{
    Run *run = splicer->outline->run;
    bool starts_line = outline_column(splicer->outline, offset) == 0;
    splicer_add(splicer, offset, offset,
                starts_line ? str_concat(run, text, STR("\n")) : str_concat(run, STR("\n"), text));
}

Str splicer_finish(const Splicer *splicer)
{
    const Outline *outline = splicer->outline;
    Str line_end = lines_edit(outline->run, outline->text).line_end;
    Buf out = {.run = outline->run};
    size_t done = 0;
    FOR_EACH (splice, &splicer->splices) {
        buf_add(&out, str_slice(outline->text, done, MAX_OF(done, splice->start)));
        buf_add(&out, str_replace(outline->run, splice->text, STR("\n"), line_end));
        done = MAX_OF(done, splice->end);
    }
    buf_add(&out, str_skip(outline->text, done));
    return buf_str(&out);
}
