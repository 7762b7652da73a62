/* A map is open if each of its entries starts a line and has a plain name. Its entries are then members, each
 * with the lines from its own up to the next member's, at any depth. Any other value belongs to its member as
 * a whole. An excerpt leaves out whole members, so it is the same document with fewer entries. It has:
 *   - the key's member with all that is in it, and its two neighbours; or the map that lacks the key;
 *   - one member that shows each feature of the file's layout;
 *   - of each of those its parent, and its first and last child.
 *
 * The index is made from an outline of the whole text. After an edit of an excerpt, it is mended from an
 * outline of that excerpt alone. Once the text has been put together, as for writing it, it is read whole
 * again: so a step's last look never rests on the mending.
 *
 * There is no excerpt of a file with an alias, nor for an edit that would follow the nearest example in a
 * file with several layouts. */
#include "yaml/edit/data_excerpt.h"

#include "yaml/edit/recent.h"
#include "yaml/edit/splice.h"
#include "yaml/yaml.h"

#include <ctype.h>

/* An excerpt cannot tell when the file passes a limit, so there is none near them. */
#define SIZE_FAR_FROM_MAX (YAML_SIZE_MAX / 2)
#define PARTS_FAR_FROM_MAX (YAML_EXPANDED_NODES_MAX / 2)

typedef struct Member {
    DraftLine *line; /* NULL for the root. For any other, the member is gone if this is NULL or gone. */
    struct Member *parent;
    struct Member *last; /* NULL unless it is open. */
    Map children;        /* By name; some may be gone. */
    unsigned lessons;    /* What it shows of the layout. */
    unsigned listed;     /* The lists of teachers that it is in. */
    size_t kept_in;      /* The last round of picking that took it. */
} Member;

typedef VEC(Member *) Members;

typedef struct DataIndex {
    bool is_made, is_usable, is_mended;
    size_t version, seen; /* Of the draft. */
    size_t size_max;      /* Up to which it may be mended. */
    const Excerpt *last_excerpt;
    Member root;
    Members by_line; /* By the id of their first line. */
    Lessons lessons;
    Members teachers[LESSON_COUNT];
    size_t round;
} DataIndex;

/* Making and mending. */

typedef struct Reading {
    Run *run; /* The draft's. */
    DataIndex *index;
    const Excerpt *excerpt;
    Outline outline;
    size_t line, offset; /* One of the excerpt's lines, and where it starts. */
} Reading;

/* No two such names mean the same. */
static bool is_plain_name(const Part *key)
{
    if (key->kind != PART_SCALAR || key->tag.len > 0 || part_is_merge_key(key))
        return false;
    bool is_decimal = key->text.len > 0 && (key->text.ptr[0] != '0' || key->text.len == 1);
    for (size_t i = 0; is_decimal && i < key->text.len; i++)
        is_decimal = isdigit((unsigned char)key->text.ptr[i]);
    return key->meaning.kind == VALUE_STRING || (key->meaning.kind == VALUE_INTEGER && is_decimal);
}

static bool is_open(const Outline *outline, const Part *part)
{
    if (part->kind != PART_MAP || (outline->format == DATA_YAML && part->style != STYLE_BLOCK))
        return false;
    Map names = {0};
    FOR_EACH (entry, &part->entries) {
        if (entry->start != entry->key->start || !outline_starts_line(outline, entry->start) ||
            !is_plain_name(entry->key) || map_has(&names, entry->key->text))
            return false;
        map_set(outline->run, &names, entry->key->text, NULL);
    }
    return part->entries.count > 0;
}

/* Offsets must be asked for in their order. */
static DraftLine *line_at(Reading *reading, size_t offset)
{
    const DraftLines *lines = &reading->excerpt->lines;
    for (; reading->line + 1 < lines->count; reading->line++) {
        const DraftLine *line = lines->items[reading->line];
        size_t next = reading->offset + line->line.whole.len +
                      (line->next == lines->items[reading->line + 1] ? 0 : reading->excerpt->gap.len);
        if (next > offset)
            break;
        reading->offset = next;
    }
    return lines->items[reading->line];
}

/* False for an alias, or a key that is a list or a map. */
static bool study_whole(Reading *reading, const Part *part, Member *member)
{
    FOR_EACH (entry, &part->entries) {
        member->lessons |= splicer_study(&reading->outline, part, entry, &reading->index->lessons);
        if ((entry->key && entry->key->kind != PART_SCALAR) || !study_whole(reading, entry->value, member))
            return false;
    }
    return part->kind != PART_ALIAS;
}

static void list_teacher(Reading *reading, Member *member)
{
    for (size_t i = 0; i < LESSON_COUNT; i++)
        if (member->lessons & ~member->listed & 1U << i)
            vec_push(reading->run, &reading->index->teachers[i], member);
    member->listed |= member->lessons;
}

static bool read_value(Reading *reading, const Part *part, Member *member)
{
    member->last = NULL;
    if (!is_open(&reading->outline, part))
        return study_whole(reading, part, member) &&
               !str_contains(str_slice(reading->outline.text, part->start, part->end), reading->excerpt->gap);
    FOR_EACH (entry, &part->entries) {
        Member *child = map_get(&member->children, entry->key->text);
        if (!child)
            map_set(reading->run, &member->children, str_copy(reading->run, entry->key->text),
                    child = NEW(reading->run, Member));
        child->parent = member;
        child->line = line_at(reading, entry->start);
        child->lessons = splicer_study(&reading->outline, part, entry, &reading->index->lessons);
        reading->index->by_line.items[child->line->id] = member->last = child;
        if (!read_value(reading, entry->value, child))
            return false;
        list_teacher(reading, child);
    }
    return true;
}

static const char *comment_of(DataFormat format)
{
    return format == DATA_JSON ? "//" : "#";
}

/* Makes the members of these lines anew. */
static bool read_lines(Draft *draft, DataIndex *index, DataFormat format, DraftLines lines, Run *scratch)
{
    Reading reading = {
        .run = draft->run, .index = index, .excerpt = excerpt_new(scratch, draft, lines, comment_of(format))};
    while (index->by_line.count < draft->added.count)
        vec_push(draft->run, &index->by_line, NULL);
    FOR_EACH (line, &reading.excerpt->lines) {
        Member **member = &index->by_line.items[(*line)->id];
        if (*member)
            (*member)->line = NULL;
        *member = NULL;
    }
    return recent_outline(scratch, &(Source){.path = ""}, format, reading.excerpt->text, NULL,
                          &reading.outline) == 0 &&
           reading.outline.n_parts < PARTS_FAR_FROM_MAX &&
           read_value(&reading, reading.outline.root, &index->root) && index->root.last;
}

static bool mend(Draft *draft, DataIndex *index, DataFormat format, Run *scratch)
{
    if (!index->is_usable || draft->version != index->version + 1 || !draft->last_applied ||
        draft->last_applied != index->last_excerpt || draft->size > index->size_max)
        return false;
    DraftLines lines = draft_news(scratch, draft, &index->seen);
    FOR_EACH (line, &index->last_excerpt->lines)
        if (!(*line)->is_gone)
            vec_push(scratch, &lines, *line);
    return index->is_mended = read_lines(draft, index, format, lines, scratch);
}

static DataIndex *updated_index(Draft *draft, DataFormat format)
{
    AUTO_RUN Run scratch = {0};
    DataIndex *index = draft_index(draft, str_from(data_format_name(format)), sizeof *index);
    bool is_current = index->is_made && index->version == draft->version;
    if (draft->has_text ? !is_current || index->is_mended
                        : !is_current && !mend(draft, index, format, &scratch)) {
        /* A value takes at least two bytes. */
        *index = (DataIndex){.is_made = true, .size_max = draft->size + PARTS_FAR_FROM_MAX};
        index->is_usable =
            draft->size < SIZE_FAR_FROM_MAX &&
            read_lines(draft, index, format, draft_news(&scratch, draft, &index->seen), &scratch);
    }
    index->version = draft->version;
    return index;
}

/* Picking. */

typedef struct Picker {
    Run *run;
    Draft *draft;
    DataIndex *index;
    DraftLines picked;
} Picker;

static bool is_there(const Member *member)
{
    return member && member->line && !member->line->is_gone;
}

static Member *member_at(const Picker *picker, const DraftLine *line)
{
    return line ? picker->index->by_line.items[line->id] : NULL;
}

/* The ancestor of `member`, or itself, that is a child of `parent`; or NULL. */
static Member *child_towards(const Member *parent, Member *member)
{
    while (member && member->parent != parent)
        member = member->parent;
    return member;
}

static void keep(Picker *picker, Member *member)
{
    if (!member || member->kept_in == picker->index->round)
        return;
    member->kept_in = picker->index->round;
    DraftLine *line = member->line ?: picker->draft->first;
    for (; line && (line == member->line || !member_at(picker, line)); line = line->next)
        vec_push(picker->run, &picker->picked, line);
    if (member->last) {
        keep(picker, member_at(picker, line));
        keep(picker, member->last);
    }
    keep(picker, member->parent);
}

static void keep_whole(Picker *picker, Member *member)
{
    const DraftLine *line = member->line->previous;
    while (line && !member_at(picker, line))
        line = line->previous;
    keep(picker, child_towards(member->parent, member_at(picker, line)));
    for (line = member->line; line; line = line->next) {
        Member *each = member_at(picker, line);
        keep(picker, each);
        if (each && child_towards(member->parent, each) != member)
            break;
    }
}

static void keep_teachers(Picker *picker)
{
    for (size_t i = 0; i < LESSON_COUNT; i++)
        for (Members *teachers = &picker->index->teachers[i]; teachers->count > 0; teachers->count--) {
            Member *teacher = teachers->items[teachers->count - 1];
            if (is_there(teacher) && teacher->lessons & 1U << i) {
                keep(picker, teacher);
                break;
            }
            teacher->listed &= ~(1U << i);
        }
}

/* The names with dots that the rest of the key might have been meant as. */
static void keep_dotted_names(Picker *picker, const Member *map, const DataKey *key, size_t depth)
{
    Str name = data_key_segment(picker->run, key, depth);
    for (size_t i = depth + 1; i < key->segments.count; i++) {
        name = str_concat(picker->run, str_concat(picker->run, name, STR(".")),
                          data_key_segment(picker->run, key, i));
        Member *member = map_get(&map->children, name);
        if (is_there(member))
            keep(picker, member);
    }
}

static bool takes_one_line(const Value *value)
{
    return value->kind != VALUE_ARRAY && value->kind != VALUE_HASH &&
           (value->kind != VALUE_STRING || !str_contains(value->string, STR("\n")));
}

const Excerpt *data_excerpt(Run *run, Draft *draft, const DataKey *key, const Value *value)
{
    DataIndex *index = updated_index(draft, key->format);
    if (!index->is_usable || key->segments.count == 0)
        return NULL;
    Member *member = &index->root, *child;
    size_t depth = 0;
    while (depth < key->segments.count && member->last &&
           is_there(child = map_get(&member->children, data_key_segment(run, key, depth)))) {
        member = child;
        depth++;
    }
    size_t missing = key->segments.count - depth;
    bool is_absent = missing > 0 && member->last;
    bool needs_no_layout = value
                               ? takes_one_line(value) &&
                                     (missing == 0 || (is_absent && missing == 1 && key->format == DATA_YAML))
                               : missing == 0 || is_absent;
    if (index->lessons.is_mixed && !needs_no_layout)
        return NULL;

    Picker picker = {.run = run, .draft = draft, .index = index};
    index->round++;
    keep(&picker, member);
    if (is_absent)
        keep_dotted_names(&picker, member, key, depth);
    else
        keep_whole(&picker, member);
    keep_teachers(&picker);
    return index->last_excerpt = excerpt_new(run, draft, picker.picked, comment_of(key->format));
}
