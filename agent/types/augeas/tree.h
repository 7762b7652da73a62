/* An Augeas tree, which never touches the host's files: texts are put in and taken out. Errors made here have
 * no place. */
#pragma once

#include "sys/libaugeas.h"

typedef struct Tree {
    const LibAugeas *library;
    augeas *handle;
    TextList variables; /* Those that commands have defined. */
} Tree;

/* `flags` are aug_init's. The tree ends with the run. */
int tree_open(Run *run, const LibAugeas *library, const char *load_path, unsigned flags, Tree **ret_tree);
/* Leaves only the compiled lenses. False if commands have spoilt the top of the tree for good. */
bool tree_clear(Tree *tree);

/* Fails with Augeas's own words if `result`, of a call of the library, is negative. Else gives it back. */
int tree_check(Run *run, const Tree *tree, int result);
/* The paths of the nodes that match, each of which names only its node. */
int tree_match(Run *run, const Tree *tree, const char *path, TextList *ret_paths);
/* A copy of the value of the one node that matches. NULL if it has none, or there is not exactly one. */
const char *tree_value(Run *run, const Tree *tree, const char *path);
/* The same for its label. */
const char *tree_label(Run *run, const Tree *tree, const char *path);
/* The path of the node that these labels lead to from `top`. */
const char *tree_path(Run *run, const Tree *tree, const char *top, const StrList *labels);
/* As aug_mv. */
int tree_move(Run *run, const Tree *tree, const char *from, const char *to);

/* Makes `node` the tree that the lens reads in the text. An error says where the text does not parse. */
int tree_parse(Run *run, const Tree *tree, const char *lens, Str text, const char *node);
/* The text for `node`, laid out as `old_text` is. It is `old_text` itself if nothing differs. */
int tree_render(Run *run, const Tree *tree, const char *lens, const char *node, Str old_text, Str *ret_text);
/* Where a node's value, or else its label, starts in the text that tree_parse read. False if it is not known.
 */
bool tree_offset(const Tree *tree, const char *node, size_t *ret_offset);
