/* The files that --save-plan writes: a JSON object that names its format and version, for its owner alone. */
#pragma once

#include "base/json.h"

#define PLAN_FILE_SIZE_MAX (256 * MIB)

typedef enum PlanFormat { PLAN_OF_HOST, PLAN_OF_FLEET } PlanFormat;

/* An object with only the format and version. It lives in the run, as does one that is read. */
json_t *plan_document_new(Run *run, PlanFormat format);
/* Writes it whole or not at all, in the place of nothing or of a regular file. */
int plan_document_write(Run *run, const char *path, const json_t *document);

/* Errors of these two do not name the file: wrap them. */
int plan_document_parse(Run *run, Str text, PlanFormat format, json_t **ret_document);
int plan_document_read(Run *run, const char *path, PlanFormat format, json_t **ret_document);
