/* How RubyGems, Python and rpm order versions, and the ranges that `ensure` can give of them. */
#pragma once

#include "base/run.h"

/* A longer version or range is an error. */
#define VERSION_SIZE_MAX 1024

typedef struct VersionScheme {
    /* Below, at or above 0. What `other` leaves unsaid, such as rpm's release, does not count. */
    int (*compare)(Run *run, Str version, Str other);
    bool has_patterns; /* A version may end in `*`. */
} VersionScheme;

extern const VersionScheme gem_versions, python_versions, rpm_versions;

typedef struct VersionBound {
    const char *relation; /* "=", "!=", "<", "<=", ">", ">=", or "~>" for the same release series. */
    Str version;
} VersionBound;

typedef VEC(VersionBound) VersionBounds;

/* A version, or bounds that spaces or commas separate: ">= 1.2, < 2". It gives at least one. */
int version_parse_bounds(Run *run, const VersionScheme *scheme, const char *wanted,
                         VersionBounds *ret_bounds);
/* 1 if the version is within all the bounds in `wanted`, 0 if not. */
int version_is_within(Run *run, const VersionScheme *scheme, const char *version, const char *wanted);
/* The highest; or NULL of none. */
const char *version_highest(Run *run, const VersionScheme *scheme, const TextList *versions);

/* Whether PEP 440 allows it. */
bool python_version_is_valid(Run *run, Str version);
bool python_version_is_prerelease(Run *run, Str version);
