/* The way to one value of a YAML or JSON file. Errors made here have no place. */
#pragma once

#include "lang/value.h"

typedef enum DataFormat { DATA_YAML, DATA_JSON } DataFormat;

typedef struct DataKey {
    DataFormat format;
    Array segments; /* Strings and integers; at least one. */
    bool is_dotted; /* It was written as one text, so a dot in it may have been meant as part of a name. */
} DataKey;

const char *data_format_name(DataFormat format);

/* From a dotted key or a list of segments. */
int data_key_parse(Run *run, DataFormat format, Value written, DataKey *ret_key);
Str data_key_segment(Run *run, const DataKey *key, size_t index);
/* Its first `count` segments as a dotted key. */
const char *data_key_text(Run *run, const DataKey *key, size_t count);

/* As it is stored. Any bytes unpack to some key, perhaps with no segment. */
Str data_key_pack(Run *run, const DataKey *key);
DataKey data_key_unpack(Run *run, Str packed);
