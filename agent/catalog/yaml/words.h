/* Finds a forgotten `$` in an expression of a YAML class. Private to this folder. */
#pragma once

#include "catalog/yaml/reader.h"

/* `subject` is "'when'" or the like, and `pos` its place. Of a test, only the truth counts. */
int yaml_words_check_test(Run *run, Scope *scope, const char *subject, SourcePos pos, const Node *test);
int yaml_words_check_value(Run *run, Scope *scope, const char *subject, SourcePos pos, const Node *value);
