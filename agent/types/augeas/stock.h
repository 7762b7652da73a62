/* The lenses that come with Augeas. It takes half a second to compile all, and only then does it tell which
 * files each is for. Their sources tell at once which of them may be. */
#pragma once

#include "types/augeas/reach.h"
#include "types/augeas/tree.h"

/* Augeas searches these two by itself. Packages put their lenses in the second. */
#define LOCAL_LENSES "/usr/share/augeas/lenses"
#define STOCK_LENSES LOCAL_LENSES "/dist"

/* The places that a lens's source may name files in or at, as patterns. It errs towards more: a place with no
 * names is anywhere. */
FileNames stock_read_places(Run *run, Str source);
/* Whether some place is at the path, above it or below it. */
bool stock_places_meet(const FileNames *places, const StrList *path);

typedef struct StockLens {
    Str file_name;
    FileNames places;
} StockLens;

typedef VEC(StockLens) StockLenses;

int stock_read(Run *run, StockLenses *ret_lenses);
/* As tree_open, but of the stock it loads only these files and those that they need. False, with no error, if
 * that cannot be done. */
bool stock_open_tree(Run *run, const LibAugeas *library, Str load_path, unsigned flags,
                     const StrList *file_names, Tree **ret_tree);
