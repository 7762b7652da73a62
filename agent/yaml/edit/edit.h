/* Reads or changes one key of a YAML or JSON text, and keeps its other bytes. Values are those of
 * yaml/edit/meaning.h. An error has its place in `source`, and shows no value. */
#pragma once

#include "yaml/edit/key.h"

/* 1, 0 if the text lacks the key, or -1. It looks behind aliases and `<<`. The value lasts until the next
 * call of this or of data_edit. */
int data_get(Run *run, const Source *source, Str text, const DataKey *key, Value *ret_value);

typedef struct DataEdit {
    bool changes;
    bool had_key;
    Str old_value;       /* If it changes: as data_show gives it. */
    bool old_was_secret; /* That value held one of the run's secrets, which its escapes might now hide. */
    Str text;
} DataEdit;

/* Gives the key that value, or removes it if `value` is NULL. The new text has been read again, and has the
 * old data but for that key. */
int data_edit(Run *run, const Source *source, Str text, const DataKey *key, const Value *value,
              DataEdit *ret_edit);

/* On one line, for messages. */
Str data_show(Run *run, DataFormat format, Value value);
/* Whether one of its strings holds a secret of the run. */
bool data_holds_secret(const Run *run, Value value);
