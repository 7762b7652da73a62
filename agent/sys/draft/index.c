#include "sys/draft/index.h"

/* A search for a text goes by the rarest of its pieces of this size. */
typedef uint32_t Piece;
#define BUCKET_BITS 16
/* The index of pieces takes several times the text's memory, and as long as some searches without it. */
#define PIECES_TEXT_SIZE_MAX (8 * MIB)
#define PLAIN_SEARCHES_MAX 32

typedef struct KeyIndex {
    size_t seen;
    Map lines;
} KeyIndex;

typedef VEC(uint32_t) Bucket; /* The ids of lines. */

typedef struct PieceIndex {
    size_t seen, searches;
    Bucket *buckets;
} PieceIndex;

void index_add(Run *run, Map *map, Str key, DraftLine *line)
{
    DraftLines *lines = map_get(map, key);
    if (!lines)
        map_set(run, map, key, lines = NEW(run, DraftLines));
    vec_push(run, lines, line);
}

DraftLines index_get(const Map *map, Str key)
{
    DraftLines *lines = map_get(map, key);
    if (!lines)
        return (DraftLines){0};
    draft_drop_gone(lines);
    return *lines;
}

static void add_text(Run *run, Str line, StrList *keys)
{
    vec_push(run, keys, line);
}

const LineKeys line_texts = {.name = "texts", .of_line = add_text};

void index_find(Run *run, Draft *draft, const LineKeys *keys, Str key, DraftLines *found)
{
    KeyIndex *index = draft_index(draft, str_from(keys->name), sizeof *index);
    DraftLines news = draft_news(run, draft, &index->seen);
    StrList of_line = {0};
    FOR_EACH (line, &news) {
        of_line.count = 0;
        keys->of_line(draft->run, (*line)->line.text, &of_line);
        FOR_EACH (each, &of_line)
            index_add(draft->run, &index->lines, *each, *line);
    }
    DraftLines lines = index_get(&index->lines, key);
    FOR_EACH (line, &lines)
        vec_push(run, found, *line);
}

Excerpt *index_excerpt(Run *run, Draft *draft, const LineKeys *keys, Str key, const char *comment)
{
    DraftLines picked = {0};
    index_find(run, draft, keys, key, &picked);
    return excerpt_new(run, draft, picked, comment);
}

static Bucket *bucket_at(const PieceIndex *index, const char *text)
{
    Piece piece;
    memcpy(&piece, text, sizeof piece);
    return &index->buckets[(piece * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - BUCKET_BITS)];
}

static void add_pieces(Run *run, Draft *draft, PieceIndex *index)
{
    if (!index->buckets)
        index->buckets = NEW_ARRAY(draft->run, Bucket, 1 << BUCKET_BITS);
    DraftLines news = draft_news(run, draft, &index->seen);
    FOR_EACH (line, &news) {
        Str text = (*line)->line.text;
        for (size_t at = 0; at + sizeof(Piece) <= text.len; at++) {
            Bucket *bucket = bucket_at(index, text.ptr + at);
            if (bucket->count == 0 || bucket->items[bucket->count - 1] != (*line)->id)
                vec_push(draft->run, bucket, (uint32_t)(*line)->id);
        }
    }
}

/* NULL if every line has to be searched. */
static const Bucket *rarest_bucket(Run *run, Draft *draft, const StrList *texts)
{
    PieceIndex *index = draft_index(draft, STR("pieces"), sizeof *index);
    if (++index->searches <= PLAIN_SEARCHES_MAX || draft->size > PIECES_TEXT_SIZE_MAX)
        return NULL;
    add_pieces(run, draft, index);
    const Bucket *rarest = NULL;
    FOR_EACH (text, texts)
        for (size_t at = 0; at + sizeof(Piece) <= text->len; at++) {
            const Bucket *bucket = bucket_at(index, text->ptr + at);
            if (!rarest || bucket->count < rarest->count)
                rarest = bucket;
        }
    return rarest;
}

static void add_if_holding(Run *run, DraftLine *line, const StrList *texts, DraftLines *found)
{
    FOR_EACH (text, texts)
        if (line->is_gone || !str_contains(line->line.text, *text))
            return;
    vec_push(run, found, line);
}

void index_find_holding(Run *run, Draft *draft, const StrList *texts, DraftLines *found)
{
    const Bucket *bucket = rarest_bucket(run, draft, texts);
    if (bucket)
        FOR_EACH (id, bucket)
            add_if_holding(run, draft->added.items[*id], texts, found);
    else
        for (DraftLine *line = draft->first; line; line = line->next)
            add_if_holding(run, line, texts, found);
}
