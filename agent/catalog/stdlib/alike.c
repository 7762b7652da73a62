#include "catalog/stdlib/alike.h"

#include "base/io.h"
#include "base/utf8.h"
#include "sys/content.h"

#include <math.h>

/* An array or hash with more items is long. */
#define SHORT_MAX 32
#define PLAIN_DEPTH_MAX 16
#define FILE_SIZE_MAX (64 * KIB)

/* The functions' files in the releases of puppetlabs-stdlib from 5.0.0 to 9.7.0. Before adding one, compare
 * what it does with the built-in function, for each call that alike_is_call accepts. */
static const struct {
    const char *hex; /* The first half of what `b2sum -l 256` prints. */
    bool forwards;   /* It calls `deprecation`, and then `stdlib::merge`. */
} released[] = {
    {"29d42b3ad90a3a8d780037764aa73ec7"},                   /* deprecation, from 5.0.0 */
    {"335d75a25ff5fff71ef4ab8b715362bf"},                   /* deprecation, from 6.1.0 */
    {"688920483b30c5dbd775b84bc130cead"},                   /* deprecation, from 7.0.0 */
    {"f3105b92502ff21262618a8230afcaaa"},                   /* deprecation, from 9.0.0 */
    {"41ba0bc023b46730a728c69f240c8ec4"},                   /* deprecation, from 9.2.0 */
    {"1026bc7a4b4cb8ef679b225452182c1c"},                   /* merge, from 6.0.0 */
    {"a69d727dd2ca6350c8ce0effaea32279"},                   /* merge, from 6.1.0 */
    {"c816fac0c41745dc6bde41aeaf29f708"},                   /* merge, from 7.0.0 */
    {"86bf0863c282190355fdac0bc6ec7fd7"},                   /* merge, from 8.0.0 */
    {"be5f69e3708bbd76f56eb09f400e7f4d", .forwards = true}, /* merge, from 9.0.0 */
    {"9f1880a3fe2c027f1df3d54b068e7e30", .forwards = true}, /* merge, from 9.2.0 */
    {"46316856dd3d24f45a4dfa490ff715b7", .forwards = true}, /* merge, from 9.3.0 */
    {"74f64e868cc5cf8eafbc17d18ae569a0"},                   /* stdlib::merge, from 9.0.0 */
    {"3ff75ea7d76722563b56decbc7e72ef2"},                   /* concat, from 5.0.0 */
    {"be3a01ea021734c0f586a2d8e8627d6b"},                   /* concat, from 6.1.0 */
    {"9c0a094ff4ed479a3fb44e1f2ea0089d"},                   /* concat, from 7.0.0 */
    {"cb8160595d33918e570c28a32895479f"},                   /* concat, from 9.0.0 */
    {"e348bdd95a59557bdd96c91ff3f5a1c4"},                   /* has_key, from 5.0.0 */
    {"d32d2d5a91a09c9686a9300ce8646524"},                   /* has_key, from 6.1.0 */
    {"d72feb4742d0833393a7d33af62a2477"},                   /* has_key, from 7.0.0 */
    {"872de4a27970ed4713311b91810ed3ac"},                   /* member, from 5.0.0 */
    {"1a643555774c1d735b746615bfc4f9ca"},                   /* member, from 6.1.0 */
    {"8cd4079007f00cd9dc84bd1dd9e688b0"},                   /* member, from 7.0.0 */
    {"a148f4a614b6fa375d762e32cd1573c1"},                   /* member, from 9.0.0 */
    {"cbd2363319951f57971aa5752a207faa"},                   /* merge, from 5.0.0 */
};

bool alike_is_file(Run *run, const char *path, StrList *ret_callees)
{
    Str text;

    if (io_read_file(run, path, FILE_SIZE_MAX, &text) < 0) {
        error_take(run);
        return false;
    }
    Digest digest = digest_of_text(text);
    Str hex = str_from(digest_text(run, &digest));
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        if (!str_starts_with(hex, str_from(released[i].hex)))
            continue;
        *ret_callees =
            released[i].forwards ? str_split(run, STR("deprecation stdlib::merge"), STR(" ")) : (StrList){0};
        return true;
    }
    return false;
}

/* Whether it comes back from Ruby as it went. Some releases refuse a key that is no scalar. */
static bool is_plain(Value value, int depth_left)
{
    if (value.kind == VALUE_ARRAY && depth_left) {
        FOR_EACH (item, value.array)
            if (!is_plain(*item, depth_left - 1))
                return false;
        return true;
    }
    if (value.kind == VALUE_HASH && depth_left) {
        FOR_EACH (entry, value.hash)
            if (!is_plain(entry->key, 0) || !is_plain(entry->value, depth_left - 1))
                return false;
        return true;
    }
    if (value.kind == VALUE_STRING)
        return utf8_is_valid(value.string);
    return value.kind == VALUE_BOOLEAN || value.kind == VALUE_INTEGER ||
           (value.kind == VALUE_FLOAT && isfinite(value.real));
}

bool alike_is_call(const Function *own, const Call *call, Value answer)
{
    Value first = call_argument(call, 0), second = call_argument(call, 1);
    Str name = str_from(own->name);
    bool is_array = first.kind == VALUE_ARRAY && first.array->count > SHORT_MAX;
    bool is_hash = first.kind == VALUE_HASH && first.hash->count > SHORT_MAX;

    if (answer.kind == VALUE_UNDEF || call->block || call->arguments.count != 2 || !(is_array || is_hash))
        return false;
    if (str_is(name, is_array ? "member" : "has_key"))
        return second.kind == VALUE_INTEGER ||
               (second.kind == VALUE_STRING && second.string.len > 0 && is_plain(second, 0));
    /* What Ruby has given is as Ruby would leave it. */
    if (is_array)
        return str_is(name, "concat") && answer.kind == VALUE_ARRAY && answer.array == first.array &&
               second.kind != VALUE_HASH && is_plain(second, PLAIN_DEPTH_MAX);
    return str_is(name, "merge") && answer.kind == VALUE_HASH && answer.hash == first.hash &&
           second.kind == VALUE_HASH && is_plain(second, PLAIN_DEPTH_MAX);
}
