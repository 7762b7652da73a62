/* The hosts that `agent check --all` compiles for: one for each name, personality or label in the data. */
#pragma once

#include "cli/check/data.h"

typedef enum SampleKind {
    SAMPLE_GIVEN = 1 << 0, /* The host that agent.conf and the options describe. */
    SAMPLE_HOST = 1 << 1,
    SAMPLE_PERSONALITY = 1 << 2,
    SAMPLE_OTHER = 1 << 3, /* A label, or a fact in a path. */
} SampleKind;

/* The given host, with one thing changed; or with two, where one defines a class and the other has data for
 * it. */
typedef struct Sample {
    Str name; /* "host web-2", "label zone=a". */
    SampleKind kind;
    SiteOptions options;
    HieraFileList varying; /* Its files that not every host reads, highest first. */
    HieraFileList own;     /* Those of them that are named after it. */
    const Map *classes;    /* The names of the YAML classes that its data defines. */
    StrList only;          /* If it has any, it stands for just these classes. */
} Sample;

/* A key that some hosts have. */
typedef struct Supply {
    const Sample *lender; /* One of them. */
    Value value;          /* The lender's: as it is written, until samples_lend has looked it up. */
    bool is_looked_up;
    unsigned kinds; /* Of the samples that have it in their own files. */
} Supply;

typedef struct Samples {
    VEC(Sample *) all;   /* The given one first. */
    HieraFileList files; /* Every file that any of them reads. */
    Map supplies;        /* From a key to its Supply. */
} Samples;

/* Reads and checks every file that any host could read. A host whose data is at fault is left out. */
Samples samples_find(Report *report, Subject *subject, Site *site, const SiteOptions *given);
/* The value of a key as one of the hosts that have it gets it; or NULL if none has. */
const Value *samples_lend(Report *report, const Samples *samples, const Config *config, Str key);
/* Whether a key starts with the class's name, as one that binds a parameter does, even if it is misspelt. */
bool samples_have_data(const HieraFileList *files, Str class_name);
