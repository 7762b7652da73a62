/* The keys of agent.conf, as tables that say where each value goes. */
#pragma once

#include "base/run.h"

typedef enum KeyKind {
    KEY_TEXT,     /* const char *, not empty. */
    KEY_PATH,     /* const char *, made absolute. */
    KEY_BOOLEAN,  /* bool. */
    KEY_INTEGER,  /* int64_t, from `least` to `most`. */
    KEY_SIZE,     /* int64_t bytes, from text such as "64M". */
    KEY_DURATION, /* int64_t milliseconds, from text such as "30m": `least` to `most` seconds. */
    KEY_TEXTS,    /* TextList. */
    KEY_PATHS,    /* TextList, each made absolute. */
    KEY_STRINGS,  /* StrList. */
    KEY_SECTION,  /* A struct, which `keys` describes. */
    KEY_SECTIONS, /* A VEC of such structs, each of `size` bytes. */
    KEY_PLACE,    /* SourcePos: not a key, but where its section stands, for a check that comes later. */
} KeyKind;

/* A table of these ends with {0}. */
typedef struct ConfigKey {
    const char *name;
    KeyKind kind;
    bool required;
    size_t offset;
    int64_t least, most;
    const struct ConfigKey *keys;
    size_t size;
    /* Judges each text of the key, or NULL. The error gets the key's name and place. */
    int (*check_text)(Run *run, const char *text);
    /* For a section that the file has: judges its struct once it is read, and may complete it. Or NULL. */
    int (*check_section)(Run *run, void *section);
} ConfigKey;

/* The start of a row for a field that has the key's name: `{KEY(HostConfig, uuid, KEY_TEXT)}`. */
#define KEY(Type, field, key_kind) .name = #field, .kind = (key_kind), .offset = offsetof(Type, field)

/* Parses the text and stores each value in `target`. Fields of absent keys keep what they hold. */
int keys_read(Run *run, const Source *source, const ConfigKey *keys, void *target);
