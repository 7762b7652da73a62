/* A Puppet expression that lies within other text. */
#pragma once

#include "lang/ast.h"

/* Reads one expression and the `}` after it. `places` has the place of each byte of the text, and of its end.
 * `ret_size` gets how much was read, with that brace. */
int parse_enclosed_expression(Run *run, Str text, const SourcePos *places, const Node **ret_node,
                              size_t *ret_size);
