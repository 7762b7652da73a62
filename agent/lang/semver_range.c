/* A range is a union of intervals. Its text has alternatives with `||` between. Each is either `LOW - HIGH`,
 * or comparisons such as `>=1.2 <2`, which must all hold. */
#include "lang/semver.h"

#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/regex.h"

typedef struct Bound {
    const SemVer *version; /* NULL where the interval has no end. */
    bool is_open;          /* The version itself is outside. */
} Bound;

typedef struct Interval {
    Bound low, high;
    bool is_exact; /* `=1.2.3`, where the build counts. */
    bool is_star;  /* `*`, the only one to take every prerelease. */
    bool is_empty;
} Interval;
typedef VEC(Interval) IntervalList;

typedef struct SemVerRange {
    Notation notation;
    IntervalList intervals; /* None is empty, and no two touch. */
    bool has_own_text;
} SemVerRange;

enum { LOW = -1, HIGH = 1 };

static const SemVerRange *range_of(Value value)
{
    return (const SemVerRange *)value.notation;
}

/* Above 0 if `a` reaches further to that side than `b`. */
static int reach(Bound a, Bound b, int side)
{
    if (!a.version || !b.version)
        return !a.version - !b.version;
    return side * semver_order(a.version, b.version) ?: b.is_open - a.is_open;
}

static Interval intersect(Interval a, Interval b)
{
    if (a.is_star || b.is_star)
        return a.is_star ? b : a;
    Interval both = {.low = reach(a.low, b.low, LOW) < 0 ? a.low : b.low,
                     .high = reach(a.high, b.high, HIGH) < 0 ? a.high : b.high};
    int order =
        both.low.version && both.high.version ? semver_order(both.low.version, both.high.version) : -1;

    both.is_empty =
        a.is_empty || b.is_empty || order > 0 || (order == 0 && (both.low.is_open || both.high.is_open));
    both.is_exact = order == 0;
    return both;
}

/* The first version whose leading `count` numbers are greater. */
static const SemVer *successor(Run *run, const SemVer *version, int count)
{
    SemVer next = {0};

    memcpy(next.numbers, version->numbers, (size_t)count * sizeof *next.numbers);
    next.numbers[count - 1]++;
    return semver_new(run, next);
}

static bool ends_before(Run *run, Bound high, Bound low)
{
    if (!high.version || !low.version)
        return false;
    int order = semver_order(high.version, low.version);
    if (order < 0 && !high.is_open && !low.is_open)
        return semver_order(successor(run, high.version, 3), low.version) != 0;
    return order < 0 || (order == 0 && high.is_open && low.is_open);
}

/* Joins it with each interval that it touches. */
static void add_interval(Run *run, IntervalList *list, Interval added)
{
    if (added.is_empty)
        return;
    for (size_t i = 0; i < list->count;) {
        Interval other = list->items[i];
        if (ends_before(run, other.high, added.low) || ends_before(run, added.high, other.low)) {
            i++;
            continue;
        }
        added = (Interval){.low = reach(other.low, added.low, LOW) > 0 ? other.low : added.low,
                           .high = reach(other.high, added.high, HIGH) > 0 ? other.high : added.high,
                           .is_star = other.is_star || added.is_star};
        memmove(&list->items[i], &list->items[i + 1], (--list->count - i) * sizeof other);
    }
    vec_push(run, list, added);
}

static void write_interval(Buf *out, const Interval *interval)
{
    Bound low = interval->low, high = interval->high;

    if (!low.version && !high.version)
        buf_add_char(out, '*');
    if (low.version)
        buf_printf(out, "%s%s",
                   interval->is_exact ? ""
                   : low.is_open      ? ">"
                                      : ">=",
                   low.version->notation.text.ptr);
    if (high.version && !interval->is_exact)
        buf_printf(out, "%s%s%s", low.version ? " " : "",
                   high.is_open ? "<" : "<=", high.version->notation.text.ptr);
}

static Value range_new(Run *run, SemVerRange parts)
{
    SemVerRange *range = NEW(run, SemVerRange);
    Buf identity = {.run = run};

    FOR_EACH (interval, &parts.intervals) {
        buf_add_text(&identity, identity.len ? " || " : "");
        write_interval(&identity, interval);
    }
    *range = parts;
    range->notation.identity = identity.len ? buf_str(&identity) : STR(">*");
    return (Value){.kind = VALUE_SEMVER_RANGE, .notation = &range->notation};
}

/* The versions that start with the first `fixed` numbers of a partial one, from that on. */
static Interval family(Run *run, const SemVer *version, int known, int fixed)
{
    SemVer first = {0};

    if (known == 0)
        return (Interval){.is_star = true};
    memcpy(first.numbers, version->numbers, (size_t)known * sizeof *first.numbers);
    return (Interval){.low = {known == 3 ? version : semver_new(run, first)},
                      .high = {successor(run, version, MIN_OF(fixed, known)), .is_open = true}};
}

/* OPERATOR? PARTIAL. False if it has another form. */
static bool read_comparison(Run *run, Str text, Interval *ret_interval)
{
    static const char *const operators[] = {"<=", ">=", "~>", "~=", "<", ">", "=", "~", "^", ""};
    const char *const *found = operators;
    const SemVer *version;

    while (!str_starts_with(text, str_from(*found)))
        found++;
    Str op = str_from(*found);
    int known = semver_read_partial(run, str_skip(text, op.len), &version);
    if (known < 0)
        return false;

    Interval near = family(run, version, known, str_is(op, "^") && version->numbers[0] > 0 ? 1 : 2);
    if (str_is(op, ">="))
        *ret_interval = (Interval){.low = {version}};
    else if (str_is(op, "<"))
        *ret_interval = (Interval){.high = {version, .is_open = true}};
    else if (str_is(op, ">"))
        *ret_interval = (Interval){.low = {known == 3 ? version : near.high.version, .is_open = known == 3},
                                   .is_empty = known == 0};
    else if (str_is(op, "<="))
        *ret_interval = (Interval){.high = known == 3 ? (Bound){version} : near.high, .is_star = known == 0};
    else if (known == 3 && (op.len == 0 || str_is(op, "=")))
        *ret_interval = (Interval){.low = {version}, .high = {version}, .is_exact = true};
    else
        *ret_interval = near;
    return true;
}

static Interval between(Bound low, Bound high)
{
    return intersect((Interval){.low = low}, (Interval){.high = high});
}

/* PARTIAL '-' PARTIAL | comparison* */
static bool read_alternative(Run *run, Str text, Interval *ret_interval)
{
    StrList words = {0};
    const SemVer *low, *high;

    for (Str word; str_next_word(&text, &word);)
        vec_push(run, &words, word);
    if (words.count == 3 && str_is(words.items[1], "-")) {
        if (semver_read_partial(run, words.items[0], &low) < 0 ||
            semver_read_partial(run, words.items[2], &high) < 0)
            return false;
        *ret_interval = between((Bound){low}, (Bound){high});
        return true;
    }
    *ret_interval = (Interval){.is_star = words.count > 0, .is_empty = words.count == 0};
    FOR_EACH (word, &words) {
        Interval next;
        if (!read_comparison(run, *word, &next))
            return false;
        *ret_interval = intersect(*ret_interval, next);
    }
    return true;
}

int semver_range_parse(Run *run, Str text, Value *ret_range)
{
    SemVerRange range = {.notation.text = text, .has_own_text = true};
    const Regex *padding;
    Str rest;

    if (text.len > SEMVER_TEXT_MAX)
        return error_set(run, NO_POS, "a SemVerRange may have at most %d bytes", SEMVER_TEXT_MAX);
    TRY(regex_compile(run, STR("(?<=[<>=~^])(?:\\s+|v)"), 0, &padding));
    TRY(regex_replace(run, padding, text.len ? text : STR("*"), value_text(""), true, &rest));
    for (bool more = true; more;) {
        Str alternative;
        Interval interval;
        more = str_cut(rest, STR("||"), &alternative, &rest);
        if (!read_alternative(run, alternative, &interval))
            return error_set(run, NO_POS,
                             "the string %s cannot be converted to a SemVerRange, such as '>=1.2 <2'",
                             format_for_message(run, value_string(text)));
        add_interval(run, &range.intervals, interval);
    }
    return give(ret_range, range_new(run, range));
}

/* Puppet's text for it names the ends the wrong way round, and a manifest may have come to rely on that. */
static Value range_between(Run *run, Bound low, Bound high)
{
    const char *first = low.version ? low.version->notation.text.ptr : "0.0.0-",
               *last = high.version ? high.version->notation.text.ptr : "Infinity.0.0";
    SemVerRange range = {.notation.text = high.is_open ? str_format(run, ">=%s <%s", last, first)
                                                       : str_format(run, "%s - %s", last, first)};

    add_interval(run, &range.intervals, between(low, high));
    return range_new(run, range);
}

Value semver_range_between(Run *run, const SemVer *low, const SemVer *high)
{
    return range_between(run, (Bound){low}, (Bound){high});
}

Str semver_range_source(Value range)
{
    return range_of(range)->has_own_text ? range.notation->text : range.notation->identity;
}

static bool spans(const Interval *outer, Bound low, Bound high)
{
    return reach(outer->low, low, LOW) >= 0 && reach(outer->high, high, HIGH) >= 0;
}

/* A prerelease counts only where an end is a prerelease of the same version. */
static bool invites(Bound bound, const SemVer *version)
{
    return bound.version && bound.version->prerelease.len > 0 &&
           memcmp(bound.version->numbers, version->numbers, sizeof version->numbers) == 0;
}

bool semver_range_includes(Run *run, Value range, Value candidate)
{
    const SemVer *version = semver_from_value(run, candidate);

    if (!version)
        return false;
    FOR_EACH (interval, &range_of(range)->intervals)
        if (spans(interval, (Bound){version}, (Bound){version}) &&
            (!interval->is_exact || str_equal(interval->low.version->build, version->build)) &&
            (version->prerelease.len == 0 || interval->is_star || invites(interval->low, version) ||
             invites(interval->high, version)))
            return true;
    return false;
}

static IntervalList unite(Run *run, const Array *ranges)
{
    IntervalList all = {0};

    FOR_EACH (range, ranges)
        FOR_EACH (interval, &range_of(*range)->intervals)
            add_interval(run, &all, *interval);
    return all;
}

bool semver_ranges_cover(Run *run, const Array *outer, const Array *inner)
{
    IntervalList wide = unite(run, outer), narrow = unite(run, inner);

    FOR_EACH (wanted, &narrow) {
        bool found = false;
        FOR_EACH (interval, &wide)
            found = found || spans(interval, wanted->low, wanted->high);
        if (!found)
            return false;
    }
    return true;
}

static int new_from_text(Run *run, const Call *call, Value *ret_value)
{
    return semver_range_parse(run, call_text(call, 0), ret_value);
}

static int new_from_ends(Run *run, const Call *call, Value *ret_value)
{
    Bound low = {semver_from_value(run, call_named(call, 0, "min"))},
          high = {semver_from_value(run, call_named(call, 1, "max")),
                  .is_open = value_is_true(call_named(call, 2, "exclude_max"))};

    return give(ret_value, range_between(run, low, high));
}

#define END "Variant[Default, SemVer]"

const Function semver_range_constructors[] = {
    {"SemVerRange", "String[1] $text", new_from_text},
    {"SemVerRange", END " $min, " END " $max, Boolean $exclude_max = false", new_from_ends},
    {"SemVerRange",
     "Struct[{min => " END ", Optional[max] => " END ", Optional[exclude_max] => Boolean}] $ends",
     new_from_ends},
    {0},
};
