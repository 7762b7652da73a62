/* The records of shadowed runs: a private file for each, in a folder beside the state. */
#pragma once

#include "config/config.h"
#include "starlingx/shadow/record.h"

#define SHADOW_RECORDS_KEPT 1000
#define SHADOW_STORE_SIZE_MAX (32 * MIB)

typedef VEC(ShadowRecord) ShadowRecordList;

const char *shadow_store_folder(Run *run, const Config *config);
/* Makes room, and gives the path for a new record. The script's lock keeps two runs from asking at once. */
int shadow_store_reserve(Run *run, const Config *config, const char **ret_path);
int shadow_store_put(Run *run, const char *path, const ShadowRecord *record);
/* Oldest first. One that cannot be read stands for a run that was not compared, and has no time. */
int shadow_store_list(Run *run, const Config *config, ShadowRecordList *ret_records);
