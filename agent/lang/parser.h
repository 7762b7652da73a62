/* Puppet 7's grammar and static checks. The text must live as long as the run: trees point into it. */
#pragma once

#include "lang/ast.h"

/* How deep expressions and blocks may nest. */
#define PARSE_DEPTH_MAX 500

/* Both read source->text. A byte order mark is skipped. */
int parse_manifest(Run *run, const Source *source, Manifest *ret_manifest);
int parse_template(Run *run, const Source *source, Template *ret_template);

/* Text that is one expression, which may be a type. `start` is where its first character lies, or NO_POS. */
int parse_expression(Run *run, Str text, SourcePos start, const Node **ret_node);
/* Text such as "String $name, Integer $count = 1, *$rest". */
int parse_parameters(Run *run, Str text, SourcePos start, ParameterList *ret_parameters);
