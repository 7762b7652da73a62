/* An external node classifier: a program that is given the host's name, and answers with YAML. */
#pragma once

#include "lang/value.h"

#define CLASSIFIER_TIMEOUT_MS ((int64_t)300 * 1000)

typedef struct Classification {
    Hash classes;            /* From a name to a hash of its parameters, which may be empty. */
    Hash parameters;         /* Variables of the top scope. They win over facts. */
    const char *environment; /* Or NULL. */
    SourcePos pos;           /* Of the answer. */
} Classification;

/* `command` is the setting `external_nodes`. The answer is noted as an input of the run. */
int classifier_ask(Run *run, const char *command, Str node, Classification *ret_classification);
int classifier_parse(Run *run, const Source *answer, Classification *ret_classification);
