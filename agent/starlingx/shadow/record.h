/* What became of one shadowed run. It names resources and attributes, and holds none of their values: one
 * that the agent got wrong may be a secret in a form that no masking would know. */
#pragma once

#include "base/json.h"

#define RECORD_FORMAT 1
/* Of differences, and again of open points. */
#define RECORD_FINDINGS_MAX 100
#define RECORD_TEXT_LENGTH_MAX 400
#define RECORD_SIZE_MAX (2 * MIB)

typedef enum ShadowVerdict {
    SHADOW_AGREES,       /* All was compared, and is the same. */
    SHADOW_DIFFERS,      /* Even if only a part was compared. */
    SHADOW_INCONCLUSIVE, /* It has no difference, but open points. */
    SHADOW_NOT_COMPARED,
} ShadowVerdict;

/* Why a finding proves nothing either way. */
typedef enum Doubt {
    DOUBT_NONE, /* It is a difference. Any other is an open point. */
    DOUBT_VARIES,
    DOUBT_EARLIER_CHANGE,
    DOUBT_FAILURE,
} Doubt;

typedef struct Finding {
    Doubt doubt;
    Str part;    /* "catalog" or "plan". */
    Str subject; /* "File[/etc/motd]", or empty for the whole run. */
    Str detail;  /* What it quotes is masked already. The names of attributes are not, though one may be
                    `password`. */
} Finding;

typedef struct FindingList {
    VEC(Finding) kept;
    int64_t count; /* Of all, kept or not. */
} FindingList;

typedef struct ShadowRecord {
    int64_t started_ms;
    Str manifest, log, agent_version, puppet_version;
    Str gap; /* Why it was not compared in full; or empty. */
    FindingList differences, open_points;
    /* How long Puppet took, how long the agent would have, and how long Puppet waited for it. The second is 0
     * if it is not known. */
    int64_t puppet_ms, agent_ms, held_ms;
} ShadowRecord;

void shadow_record_add(Run *run, ShadowRecord *record, Finding finding);
ShadowVerdict shadow_verdict(const ShadowRecord *record);
/* "agrees", "differs", "inconclusive", "not_compared". */
const char *shadow_verdict_name(ShadowVerdict verdict);

/* These two mask a subject and a gap, and shorten each text. The caller owns the result. */
json_t *shadow_finding_to_json(Run *run, const Finding *finding);
json_t *shadow_record_to_json(Run *run, const ShadowRecord *record);
/* The record lives in the run. */
int shadow_record_parse(Run *run, Str text, ShadowRecord *ret_record);
