/* A YAML or JSON file as it is written: which bytes each value takes. Unlike the tree of yaml/yaml.h, it
 * resolves no alias and merges nothing. All places are offsets into Outline.text. */
#pragma once

#include "base/buf.h"
#include "yaml/edit/key.h"

typedef enum PartKind { PART_SCALAR, PART_LIST, PART_MAP, PART_ALIAS } PartKind;

typedef enum PartStyle {
    STYLE_PLAIN,
    STYLE_SINGLE_QUOTED,
    STYLE_DOUBLE_QUOTED,
    STYLE_BLOCK, /* A scalar after `|` or `>`, or a list or a map without brackets. */
    STYLE_FLOW,
} PartStyle;

typedef struct Part Part;

/* An item of a list, or a key with its value. */
typedef struct Entry {
    size_t start; /* Of its dash, question mark or key; of an item in brackets, that item. */
    size_t lead;  /* Just after its dash or colon; 0 if it has none. */
    size_t comma; /* Of the comma that follows it; 0 if none does. */
    const Part *key, *value;
} Entry;

struct Part {
    PartKind kind;
    PartStyle style;
    /* Its anchor and tag are [start, marked), and the rest is [body, end). That ends before any comment or
     * line end that follows, and is empty for a value that is left out. */
    size_t start, marked, body, end;
    Str anchor, tag;
    const Part *first_alias; /* That names it; or NULL. */
    const Part *target;      /* Of an alias. */
    Str text;                /* Of a scalar, with quotes and escapes resolved. */
    Value meaning;           /* Of a scalar. See yaml/edit/meaning.h. */
    VEC(Entry) entries;
};

typedef struct Outline {
    Run *run;
    const Source *source; /* For the places of errors. */
    DataFormat format;
    Str text;         /* Without a byte order mark. */
    const Part *root; /* Of a file with no data, an empty scalar. */
    size_t n_parts;
} Outline;

/* Refuses all but one valid document in UTF-8, with no repeated key, within the limits of yaml/yaml.h. */
int outline_read(Run *run, const Source *source, DataFormat format, Str file, Outline *ret_outline);

SourcePos outline_pos(const Outline *outline, size_t offset);
#define outline_refuse(outline, offset, ...)                                                                 \
    error_set((outline)->run, outline_pos(outline, offset), __VA_ARGS__)

static inline bool part_is_collection(const Part *part)
{
    return part->kind == PART_LIST || part->kind == PART_MAP;
}

static inline const Part *part_resolve(const Part *part)
{
    return part->kind == PART_ALIAS ? part->target : part;
}

/* Whether the key is `<<`. */
bool part_is_merge_key(const Part *key);

/* Moving about the text. */

/* NUL at its end. */
char outline_at(const Outline *outline, size_t offset);
size_t outline_line_start(const Outline *outline, size_t offset);
/* Before the line's "\n" or "\r\n". */
size_t outline_line_end(const Outline *outline, size_t offset);
/* After them. */
size_t outline_next_line(const Outline *outline, size_t offset);
/* The end of the line above; 0 on the first. */
size_t outline_previous_end(const Outline *outline, size_t offset);
size_t outline_column(const Outline *outline, size_t offset);
bool outline_same_line(const Outline *outline, size_t first, size_t second);
/* Over spaces and tabs, forwards and backwards. */
size_t outline_skip_blanks(const Outline *outline, size_t offset);
size_t outline_before_blanks(const Outline *outline, size_t offset);
/* Over blanks, line ends and whole comments. */
size_t outline_skip_filler(const Outline *outline, size_t offset);
/* Whether only blanks stand before it on its line. */
bool outline_starts_line(const Outline *outline, size_t offset);
/* If only blanks and comments follow on the line, gives its end. */
bool outline_ends_line(const Outline *outline, size_t offset, size_t *ret_end);

/* For the two readers. */

/* A new part inside `depth` lists and maps, if the limits allow it. */
int outline_add_part(Outline *outline, PartKind kind, size_t offset, size_t depth, Part **ret_part);
int outline_check_keys(const Outline *outline, const Part *map);
int outline_read_yaml(Outline *outline);
int outline_read_json(Outline *outline);
