/* Values as YAML or JSON text, which YAML 1.1 and 1.2 read alike. Lines end in "\n", and the last in nothing.
 * The values are those of yaml/edit/meaning.h. */
#pragma once

#include "yaml/edit/outline.h"

typedef struct Layout {
    DataFormat format;
    PartStyle quotes; /* For a string that is the whole value, if it can have them. */
    /* Without brackets. */
    size_t map_indent;  /* From a key to the keys below it. */
    size_t list_indent; /* From a key to the dashes below it. */
    size_t dash_width;  /* From a dash to its item. */
    bool avoids_block_scalars;
    /* In brackets. */
    Str colon, comma; /* With their blanks. */
    Str indent;       /* For each level. If empty, all goes on one line. */
    Str margin;       /* What the first line is indented with. */
} Layout;

Layout layout_default(DataFormat format);

/* A scalar, or a list or a map in brackets. */
void render_flow(Buf *out, const Layout *layout, Value value);
/* An entry for such a map; or, if `key` is NULL, for such a list. */
void render_flow_entry(Buf *out, const Layout *layout, const Value *key, Value value);

/* What follows the colon of a key in that column, or the dash there. */
void render_after(Buf *out, const Layout *layout, bool is_dash, size_t column, Value value);
/* The entries of a list or a map that is not empty, in that column. The first is not indented. */
void render_block(Buf *out, const Layout *layout, size_t column, Value value);
