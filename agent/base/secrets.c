/* How secrets are found.
 *
 * A text is read once, however many secrets there are. Each secret has an anchor: up to eight of its letters
 * and digits in a row, which stand unchanged in any spelling of it. Of those that it could have, it gets one
 * that is long and that few other secrets have. Only where a text has an anchor is its secret looked for, and
 * then at each place before that where it could start. The rare secret that has no letter or digit is looked
 * for in the whole text.
 *
 * What must stay true: the answer is the same as if each secret were looked for everywhere. */
#include "base/secrets.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/own_words.h"
#include "base/spelling.h"
#include "base/timings.h"

#include <string.h>

#define ANCHOR_SIZE_MAX 8
#define FILTER_BITS 14

typedef struct Secret {
    Str text;
    size_t anchor_at;
    uint64_t search;    /* The last that looked for it, */
    size_t searched_to; /* how far that came, */
    size_t marked_to;   /* and up to where it has hidden the secret. */
    bool knows_uses;
    OwnUses uses;
} Secret;

typedef VEC(Secret *) SecretList;

typedef struct Secrets {
    Map known;
    size_t longest;
    Map anchors; /* To a SecretList each. */
    SecretList unanchored;
    /* By the first two bytes of an anchor, a bit for each size that there is. It spares most look-ups. */
    uint8_t sizes[1 << FILTER_BITS];
    bool is_single[UINT8_MAX + 1]; /* Which bytes are an anchor by themselves. */
    uint64_t searches;
} Secrets;

static size_t filter_slot(const char *pair)
{
    return ((size_t)(uint8_t)pair[0] << FILTER_BITS / 2 ^ (uint8_t)pair[1]) % (1 << FILTER_BITS);
}

/* Empty if it has none. Each byte more is taken to make an anchor four times as rare in a text. */
static Str choose_anchor(const Secrets *secrets, Str text)
{
    Str best = {0};
    uint64_t least = UINT64_MAX;
    for (size_t end = 1, plain = 0; end <= text.len && least > 1; end++) {
        plain = spelling_is_plain(text.ptr[end - 1]) ? MIN_OF(plain + 1, ANCHOR_SIZE_MAX) : 0;
        if (plain == 0 || (plain < ANCHOR_SIZE_MAX && end < text.len && spelling_is_plain(text.ptr[end])))
            continue;
        Str anchor = str_slice(text, end - plain, end);
        const SecretList *sharers = map_get(&secrets->anchors, anchor);
        uint64_t cost = (uint64_t)(sharers ? sharers->count + 1 : 1) << 2 * (ANCHOR_SIZE_MAX - plain);
        if (cost < least) {
            least = cost;
            best = anchor;
        }
    }
    return best;
}

static void add_anchor(Run *run, Secrets *secrets, Secret *secret)
{
    Str anchor = choose_anchor(secrets, secret->text);
    if (anchor.len == 0) {
        vec_push(run, &secrets->unanchored, secret);
        return;
    }
    secret->anchor_at = (size_t)(anchor.ptr - secret->text.ptr);
    if (!map_has(&secrets->anchors, anchor))
        map_set(run, &secrets->anchors, anchor, NEW(run, SecretList));
    SecretList *sharers = map_get(&secrets->anchors, anchor);
    vec_push(run, sharers, secret);
    if (anchor.len == 1)
        secrets->is_single[(uint8_t)anchor.ptr[0]] = true;
    else
        secrets->sizes[filter_slot(anchor.ptr)] |= (uint8_t)(1 << (anchor.len - 1));
}

static void remember(Run *run, Str text)
{
    if (!run->secrets)
        run->secrets = NEW(run, Secrets);
    if (map_has(&run->secrets->known, text))
        return;
    Secret *secret = NEW(run, Secret);
    secret->text = str_copy(run, text);
    map_set(run, &run->secrets->known, secret->text, NULL);
    run->secrets->longest = MAX_OF(run->secrets->longest, text.len);
    add_anchor(run, run->secrets, secret);
}

void secrets_add(Run *run, Str secret)
{
    /* Commands drop the white space around what they print. */
    secret = str_trim(secret);
    if (secret.len == 0)
        return;
    timings_note_secret(secret);
    remember(run, secret);
    for (Str line; str_next_line(&secret, &line);)
        if (str_trim(line).len >= SECRET_DATA_SIZE_MIN)
            remember(run, str_trim(line));
}

void secrets_inherit(Run *run, const Run *other)
{
    if (other->secrets)
        FOR_EACH (secret, &other->secrets->known)
            remember(run, secret->key);
}

StrList secrets_list(Run *run)
{
    StrList list = {0};
    if (run->secrets)
        FOR_EACH (secret, &run->secrets->known)
            vec_push(run, &list, secret->key);
    return list;
}

typedef struct Search {
    uint64_t number;
    Str text;
    bool *hidden; /* For each byte of the text. If NULL, the search ends at the first secret. */
} Search;

static bool is_own_word(Secret *secret, Str text, size_t at, size_t size)
{
    if (size != secret->text.len)
        return false;
    if (!secret->knows_uses)
        secret->uses = own_words_find(secret->text);
    secret->knows_uses = true;
    return own_words_cover(&secret->uses, text, at, size);
}

/* Tries the places from `start` to `end` that it has not tried yet. True if the search is over. */
static bool look_for(const Search *search, Secret *secret, size_t start, size_t end)
{
    if (secret->search != search->number)
        secret->searched_to = secret->marked_to = 0;
    secret->search = search->number;
    size_t at = MAX_OF(start, secret->searched_to);
    secret->searched_to = end;
    for (size_t size; (size = spelling_find(search->text, secret->text, &at, end)); at++) {
        if (!search->hidden)
            return true;
        if (is_own_word(secret, search->text, at, size))
            continue;
        for (secret->marked_to = MAX_OF(secret->marked_to, at); secret->marked_to < at + size;)
            search->hidden[secret->marked_to++] = true;
    }
    return false;
}

static bool look_before_anchor(const Search *search, const SecretList *sharers, size_t at)
{
    FOR_EACH (secret, sharers)
        if (look_for(search, *secret, at - MIN_OF(at, (*secret)->anchor_at * SPELLING_SIZE_MAX), at + 1))
            return true;
    return false;
}

static bool look_for_all(Secrets *secrets, Str text, bool *hidden)
{
    Search search = {.number = ++secrets->searches, .text = text, .hidden = hidden};
    FOR_EACH (secret, &secrets->unanchored)
        if (look_for(&search, *secret, 0, text.len))
            return true;
    for (size_t at = 0; at < text.len; at++) {
        unsigned sizes = secrets->is_single[(uint8_t)text.ptr[at]];
        sizes |= at + 1 < text.len ? secrets->sizes[filter_slot(text.ptr + at)] : 0;
        for (size_t size = 1; sizes && at + size <= text.len; size++, sizes >>= 1) {
            const SecretList *sharers =
                sizes & 1 ? map_get(&secrets->anchors, (Str){text.ptr + at, size}) : NULL;
            if (sharers && look_before_anchor(&search, sharers, at))
                return true;
        }
    }
    return false;
}

bool secrets_found_in(const Run *run, Str text)
{
    return run->secrets && look_for_all(run->secrets, text, NULL);
}

Str secrets_mask(Run *run, Str text)
{
    if (!secrets_found_in(run, text))
        return text;

    /* Secrets may overlap, so all are found before any is replaced. Text may be masked twice. */
    bool *hidden = NEW_ARRAY(run, bool, text.len);
    look_for(&(Search){.text = text, .hidden = hidden}, &(Secret){.text = STR(SECRET_MASK)}, 0, text.len);
    look_for_all(run->secrets, text, hidden);

    Buf out = {.run = run};
    for (size_t start = 0, end; start < text.len; start = end) {
        const bool *next = memchr(hidden + start, !hidden[start], text.len - start);
        end = next ? (size_t)(next - hidden) : text.len;
        buf_add(&out, hidden[start] ? STR(SECRET_MASK) : str_slice(text, start, end));
    }
    return buf_str(&out);
}

size_t secrets_longest(const Run *run)
{
    return run->secrets ? run->secrets->longest : 0;
}
