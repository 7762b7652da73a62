/* fqdn_rand(). A host must keep the numbers that Puppet gave it, so this is Ruby's Random: the Mersenne
 * Twister MT19937, seeded from an array, and drawn from by rejection. */
#include "catalog/eval/call.h"
#include "catalog/functions/functions.h"
#include "lang/convert.h"
#include "lang/format.h"

#define STATE_WORDS 624
#define STATE_SHIFT 397
#define SEED_WORDS 4
#define WORD_BITS 32
#define WORD_DIGITS 8

typedef struct Twister {
    uint32_t state[STATE_WORDS];
    size_t next;
} Twister;

static uint32_t scramble(uint32_t word, uint32_t factor)
{
    return (word ^ (word >> 30)) * factor;
}

static void twister_seed(Twister *twister, const uint32_t *key, uint32_t count)
{
    uint32_t *state = twister->state, i = 1;

    state[0] = 19650218;
    for (uint32_t k = 1; k < STATE_WORDS; k++)
        state[k] = scramble(state[k - 1], 1812433253) + k;
    for (uint32_t k = 0; k < 2 * STATE_WORDS - 1; k++) {
        if (k < STATE_WORDS)
            state[i] = (state[i] ^ scramble(state[i - 1], 1664525)) + key[k % count] + k % count;
        else
            state[i] = (state[i] ^ scramble(state[i - 1], 1566083941)) - i;
        if (++i == STATE_WORDS) {
            state[0] = state[STATE_WORDS - 1];
            i = 1;
        }
    }
    state[0] = 0x80000000;
    twister->next = 0;
}

static uint32_t twister_draw(Twister *twister)
{
    uint32_t *state = twister->state;
    size_t i = twister->next;

    twister->next = (i + 1) % STATE_WORDS;
    uint32_t word = (state[i] & 0x80000000) | (state[twister->next] & 0x7fffffff);
    word = state[i] = state[(i + STATE_SHIFT) % STATE_WORDS] ^ (word >> 1) ^ (word & 1 ? 0x9908b0df : 0);
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return word ^ (word >> 18);
}

/* From 0 to `most`. The high word comes first, and is drawn again as soon as it is too large. */
static uint64_t twister_draw_up_to(Twister *twister, uint64_t most)
{
    if (most == 0)
        return 0;

    uint64_t mask = UINT64_MAX >> __builtin_clzll(most);
    for (;;) {
        uint64_t number = mask >> WORD_BITS ? ((uint64_t)twister_draw(twister) << WORD_BITS) & mask : 0;
        if (number <= most && (number = (number | twister_draw(twister)) & mask) <= most)
            return number;
    }
}

static void seed_from_digest(Twister *twister, Str digits)
{
    uint32_t key[SEED_WORDS], count = SEED_WORDS;

    for (size_t i = 0; i < SEED_WORDS; i++) {
        size_t end = digits.len - i * WORD_DIGITS;
        int64_t word = 0;
        str_to_int(str_slice(digits, end - WORD_DIGITS, end), 16, &word);
        key[i] = (uint32_t)word;
    }
    while (count > 1 && key[count - 1] == 0)
        count--;
    twister_seed(twister, key, count);
}

static int read_host_and_seed(Run *run, const Call *call, Str *ret_host, Str *ret_seed)
{
    bool joins = dialect_has(run, DIALECT_FQDN_RAND_JOINS_SEEDS);
    Value path = value_text(joins ? "::fqdn" : "facts.networking.fqdn"), seed = call_argument(call, 1), fqdn;

    TRY(call_native(run, call, STR("getvar"), &(Array){&path, 1}, &fqdn));
    TRY(format_text(run, fqdn, ret_host));
    if (joins) {
        Array seeds = {call->arguments.items + 1, call->arguments.count - 1};
        TRY(call_native(run, call, STR("join"), &(Array){(Value[]){value_array(&seeds), value_text(":")}, 2},
                        &seed));
    } else if (value_is_true(call_argument(call, 2))) {
        *ret_host = str_lower(run, *ret_host);
    }
    return format_text(run, seed, ret_seed);
}

static int function_fqdn_rand(Run *run, const Call *call, Value *ret_value)
{
    Value limit = call_argument(call, 0), digest;
    Str host, seed;
    Twister twister;

    if (limit.kind == VALUE_STRING)
        convert_text_to_number(limit.string, &limit);
    if (limit.kind == VALUE_FLOAT && limit.real >= 1 && limit.real < (double)INT64_MAX)
        limit = value_integer((int64_t)limit.real);
    if (limit.kind != VALUE_INTEGER || limit.integer < 1)
        return error_set(run, call->pos, "fqdn_rand() needs a positive integer, not %s",
                         format_for_message(run, limit));

    TRY(read_host_and_seed(run, call, &host, &seed));
    Value text = value_string(
        str_format(run, "%.*s:%lld:%.*s", STR_ARG(host), (long long)limit.integer, STR_ARG(seed)));
    TRY(call_by_name(run, call->context, STR("md5"), &(Array){&text, 1}, NULL, call->pos, &digest));
    seed_from_digest(&twister, digest.string);
    *ret_value = value_integer((int64_t)twister_draw_up_to(&twister, (uint64_t)limit.integer - 1));
    return 0;
}

const Function random_functions[] = {
    {"fqdn_rand", "$limit, $seed = undef, $downcase = undef, *$ignored", function_fqdn_rand},
    {0},
};
