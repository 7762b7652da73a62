#include "types/package/versions.h"

#include "lang/regex.h"

#include <ctype.h>
#include <fnmatch.h>

static bool is_number(Str part)
{
    return part.len > 0 && isdigit((unsigned char)part.ptr[0]);
}

/* Of any length. The empty text is 0. */
static int compare_numbers(Str a, Str b)
{
    while (str_starts_with(a, STR("0")))
        a = str_skip(a, 1);
    while (str_starts_with(b, STR("0")))
        b = str_skip(b, 1);
    return a.len != b.len ? (a.len > b.len) - (a.len < b.len) : str_compare(a, b);
}

/* A number is above a word. */
static int compare_parts(Str a, Str b)
{
    if (is_number(a) != is_number(b))
        return is_number(a) - is_number(b);
    return is_number(a) ? compare_numbers(a, b) : str_compare(a, b);
}

/* Its runs of digits and of letters, and each of the `marks`. Anything else only separates. */
static StrList parts_of(Run *run, Str version, const char *marks)
{
    StrList parts = {0};
    for (size_t start = 0, end; start < version.len; start = end) {
        unsigned char first = (unsigned char)version.ptr[start];
        int (*belongs)(int) = isdigit(first) ? isdigit : isalpha;
        for (end = start + 1;
             isalnum(first) && end < version.len && belongs((unsigned char)version.ptr[end]);)
            end++;
        if (isalnum(first) || (first && strchr(marks, first)))
            vec_push(run, &parts, str_slice(version, start, end));
    }
    return parts;
}

static Str part_at(const StrList *parts, size_t index, Str beyond)
{
    return index < parts->count ? parts->items[index] : beyond;
}

/* The shorter goes on with `padding`. */
static int compare_lists(const StrList *a, const StrList *b, Str padding)
{
    int order = 0;
    for (size_t i = 0; order == 0 && i < MAX_OF(a->count, b->count); i++)
        order = compare_parts(part_at(a, i, padding), part_at(b, i, padding));
    return order;
}

/* RubyGems. A word starts a prerelease, and the zeros before it do not count: 1.0.a is 1.a. */

static StrList gem_parts(Run *run, Str version)
{
    StrList all = parts_of(run, str_replace(run, version, STR("-"), STR(".pre.")), ""), kept = {0};
    bool is_prerelease = false;
    FOR_EACH (part, &all) {
        while (!is_prerelease && !is_number(*part) && kept.count > 0 &&
               compare_numbers(kept.items[kept.count - 1], STR("0")) == 0)
            kept.count--;
        is_prerelease |= !is_number(*part);
        vec_push(run, &kept, *part);
    }
    return kept;
}

static int gem_compare(Run *run, Str version, Str other)
{
    StrList a = gem_parts(run, version), b = gem_parts(run, other);
    return compare_lists(&a, &b, STR("0"));
}

const VersionScheme gem_versions = {.compare = gem_compare};

/* rpm: [EPOCH:]VERSION[-RELEASE]. `~` sorts before the end of a version, and `^` between that and more. */

static int rpm_rank(Str part)
{
    return str_is(part, "~") ? 0 : part.len == 0 ? 1 : str_is(part, "^") ? 2 : 3;
}

static int rpm_compare_field(Run *run, Str field, Str other)
{
    StrList a = parts_of(run, field, "~^"), b = parts_of(run, other, "~^");
    int order = 0;
    for (size_t i = 0; order == 0 && i < MAX_OF(a.count, b.count); i++) {
        Str left = part_at(&a, i, STR("")), right = part_at(&b, i, STR(""));
        order = rpm_rank(left) - rpm_rank(right) ?: compare_parts(left, right);
    }
    return order;
}

typedef struct RpmVersion {
    Str epoch, version, release;
} RpmVersion;

static RpmVersion rpm_version_of(Str text)
{
    RpmVersion fields = {0};
    Str epoch, rest;
    if (str_cut(text, STR(":"), &epoch, &rest)) {
        fields.epoch = epoch;
        text = rest;
    }
    str_cut(text, STR("-"), &fields.version, &fields.release);
    return fields;
}

static int rpm_compare(Run *run, Str version, Str other)
{
    RpmVersion a = rpm_version_of(version), b = rpm_version_of(other);
    int order = b.epoch.len ? compare_numbers(a.epoch, b.epoch) : 0;
    order = order ?: rpm_compare_field(run, a.version, b.version);
    return order ?: b.release.len ? rpm_compare_field(run, a.release, b.release) : 0;
}

const VersionScheme rpm_versions = {.compare = rpm_compare, .has_patterns = true};

/* Python, by PEP 440: [EPOCH!]RELEASE[{a|b|rc}N][.postN][.devN][+LOCAL]. */

#define PYTHON_VERSION                                                                                       \
    "\\Av?(?:(\\d+)!)?(\\d+(?:\\.\\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\\d*))?"            \
    "(?:-(\\d+)|[-_.]?(?:post|rev|r)[-_.]?(\\d*))?(?:[-_.]?dev[-_.]?(\\d*))?(?:\\+([a-z0-9._-]+))?\\z"

enum { EPOCH = 1, RELEASE, PHASE, PHASE_NUMBER, BARE_POST, POST, DEV, LOCAL };

/* What a version leads up to, in order. */
typedef enum Phase { PHASE_DEVELOPMENT, PHASE_ALPHA, PHASE_BETA, PHASE_CANDIDATE, PHASE_FINAL } Phase;

typedef struct PythonVersion {
    Str epoch, release, phase_number, post, dev, local;
    Phase phase;
    bool has_post, has_dev;
} PythonVersion;

static bool python_parse(Run *run, Str text, PythonVersion *ret_version)
{
    RegexMatch match;
    int found = regex_matches(run, STR(PYTHON_VERSION), str_lower(run, text), &match);
    if (found < 0)
        error_take(run);
    if (found <= 0)
        return false;
    Str group[LOCAL + 1] = {0};
    bool has[LOCAL + 1] = {0};
    for (size_t i = EPOCH; i <= LOCAL && i < match.groups->count; i++)
        if ((has[i] = match.groups->items[i].kind == VALUE_STRING))
            group[i] = match.groups->items[i].string;
    PythonVersion version = {.epoch = group[EPOCH],
                             .release = group[RELEASE],
                             .phase_number = group[PHASE_NUMBER],
                             .post = group[has[BARE_POST] ? BARE_POST : POST],
                             .dev = group[DEV],
                             .local = group[LOCAL],
                             .has_post = has[BARE_POST] || has[POST],
                             .has_dev = has[DEV]};
    if (has[PHASE])
        version.phase = str_starts_with(group[PHASE], STR("a"))   ? PHASE_ALPHA
                        : str_starts_with(group[PHASE], STR("b")) ? PHASE_BETA
                                                                  : PHASE_CANDIDATE;
    else
        version.phase = version.has_dev && !version.has_post ? PHASE_DEVELOPMENT : PHASE_FINAL;
    *ret_version = version;
    return true;
}

bool python_version_is_valid(Run *run, Str version)
{
    return python_parse(run, version, &(PythonVersion){0});
}

bool python_version_is_prerelease(Run *run, Str version)
{
    PythonVersion parsed;
    return python_parse(run, version, &parsed) && (parsed.phase != PHASE_FINAL || parsed.has_dev);
}

static int python_compare_parts(Run *run, Str a, Str b, Str padding)
{
    StrList left = parts_of(run, a, ""), right = parts_of(run, b, "");
    return compare_lists(&left, &right, padding);
}

/* A version from before PEP 440 is below all that follow it. */
static int python_compare(Run *run, Str version, Str other)
{
    PythonVersion a, b;
    bool is_valid = python_parse(run, version, &a), other_is_valid = python_parse(run, other, &b);
    if (!is_valid || !other_is_valid)
        return is_valid - other_is_valid ?: python_compare_parts(run, version, other, STR(""));
    int order = compare_numbers(a.epoch, b.epoch);
    order = order ?: python_compare_parts(run, a.release, b.release, STR("0"));
    order = order ?: (int)a.phase - (int)b.phase ?: compare_numbers(a.phase_number, b.phase_number);
    order = order ?: a.has_post - b.has_post ?: compare_numbers(a.post, b.post);
    order = order ?: b.has_dev - a.has_dev ?: compare_numbers(a.dev, b.dev);
    return order ?: b.local.len ? python_compare_parts(run, a.local, b.local, STR("")) : 0;
}

const VersionScheme python_versions = {.compare = python_compare, .has_patterns = true};

/* Ranges. */

static const char *take_relation(Str *rest)
{
    static const char *const spellings[][2] = {{">=", ">="}, {"<=", "<="}, {"!=", "!="},
                                               {"~>", "~>"}, {"~=", "~>"}, {"==", "="},
                                               {">", ">"},   {"<", "<"},   {"=", "="}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (str_starts_with(*rest, str_from(spellings[i][0]))) {
            *rest = str_skip(*rest, strlen(spellings[i][0]));
            return spellings[i][1];
        }
    }
    return "=";
}

static bool is_version(const VersionScheme *scheme, const VersionBound *bound)
{
    Str text = bound->version;
    bool may_be_pattern =
        scheme->has_patterns && (strcmp(bound->relation, "=") == 0 || strcmp(bound->relation, "!=") == 0);
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i]) &&
            (i == 0 || !strchr(may_be_pattern ? "._-+:!~^*" : "._-+:!~^", text.ptr[i])))
            return false;
    return text.len > 0;
}

int version_parse_bounds(Run *run, const VersionScheme *scheme, const char *wanted, VersionBounds *ret_bounds)
{
    if (strlen(wanted) > VERSION_SIZE_MAX)
        return error_set(run, NO_POS, "a version or range cannot be longer than %d bytes", VERSION_SIZE_MAX);
    VersionBounds bounds = {0};
    Str rest = str_trim(str_replace(run, str_from(wanted), STR(","), STR(" ")));
    do {
        VersionBound bound = {.relation = take_relation(&rest)};
        if (!str_next_word(&rest, &bound.version) || !is_version(scheme, &bound))
            return error_set(run, NO_POS, "'%s' is neither a version nor a range such as '>=1.2 <2'", wanted);
        vec_push(run, &bounds, bound);
        rest = str_trim(rest);
    } while (rest.len > 0);
    *ret_bounds = bounds;
    return 0;
}

/* Whether it starts with all of the base's numbers but the last: 1.4 is of the series of 1.2, and not of
 * 1.2.0. */
static bool is_of_series(Run *run, Str version, Str base)
{
    StrList have = parts_of(run, version, ""), fixed = parts_of(run, base, "");
    size_t numbers = 0, own_numbers = 0;
    while (numbers < fixed.count && is_number(fixed.items[numbers]))
        numbers++;
    while (own_numbers < have.count && is_number(have.items[own_numbers]))
        own_numbers++;
    fixed.count = numbers - (numbers > 1);
    have.count = MIN_OF(own_numbers, fixed.count);
    return compare_lists(&have, &fixed, STR("0")) == 0;
}

/* `1.*` takes in 1 too. A pattern without an epoch is for any. */
static bool matches_pattern(Run *run, Str version, Str pattern)
{
    if (!str_contains(pattern, STR(":")) && str_contains(version, STR(":")))
        version = str_skip(version, str_find(version, STR(":")) + 1);
    return fnmatch(str_c(run, pattern), str_c(run, version), 0) == 0 ||
           str_equal(pattern, str_concat(run, version, STR(".*")));
}

static bool is_within(Run *run, const VersionScheme *scheme, Str version, const VersionBound *bound)
{
    const char *relation = bound->relation;
    int order = str_contains(bound->version, STR("*")) ? !matches_pattern(run, version, bound->version)
                                                       : scheme->compare(run, version, bound->version);
    if (strcmp(relation, "~>") == 0)
        return order >= 0 && is_of_series(run, version, bound->version);
    if (strcmp(relation, "!=") == 0)
        return order != 0;
    return strchr(relation, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

int version_is_within(Run *run, const VersionScheme *scheme, const char *version, const char *wanted)
{
    VersionBounds bounds;
    TRY(version_parse_bounds(run, scheme, wanted, &bounds));
    FOR_EACH (bound, &bounds)
        if (!is_within(run, scheme, str_from(version), bound))
            return 0;
    return 1;
}

const char *version_highest(Run *run, const VersionScheme *scheme, const TextList *versions)
{
    const char *highest = NULL;
    FOR_EACH (version, versions)
        if (!highest || scheme->compare(run, str_from(*version), str_from(highest)) > 0)
            highest = *version;
    return highest;
}
