/* SemVer and SemVerRange values: versions as semver.org has them, and ranges in npm's notation.
 * Errors made here have no place. */
#pragma once

#include "lang/function.h"

/* Of the text of a version or a range, in bytes. */
#define SEMVER_TEXT_MAX 1024

typedef struct SemVer {
    Notation notation;
    int64_t numbers[3];
    Str prerelease, build; /* Without their `-` and `+`; or empty. */
} SemVer;

extern const Function semver_constructors[], semver_range_constructors[];

static inline const SemVer *semver_of(Value value)
{
    return (const SemVer *)value.notation;
}

int semver_parse(Run *run, Str text, Value *ret_value);
/* The version of a SemVer, or of a string that spells one; else NULL. */
const SemVer *semver_from_value(Run *run, Value value);
/* -1, 0 or 1. The build does not count. */
int semver_order(const SemVer *a, const SemVer *b);

/* For ranges. Reads a version that may end early, or have `x` or `*` for numbers, which are then 0. It gives
 * how many numbers stand before the first such gap, or -1 if the text has another form. */
int semver_read_partial(Run *run, Str text, const SemVer **ret_version);
const SemVer *semver_new(Run *run, SemVer parts);

int semver_range_parse(Run *run, Str text, Value *ret_range);
/* From one version to another, both included. */
Value semver_range_between(Run *run, const SemVer *low, const SemVer *high);
/* Text that semver_range_parse reads back. What a range of two versions prints is not that. */
Str semver_range_source(Value range);
/* False for a value that is no version, as semver_from_value sees it. */
bool semver_range_includes(Run *run, Value range, Value version);
/* Whether the ranges of `outer` together span each range of `inner`. */
bool semver_ranges_cover(Run *run, const Array *outer, const Array *inner);
