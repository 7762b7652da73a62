#include "wire/key.h"
#include "base/base64.h"
#include "base/io.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sys/trust.h"
#include "sys/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>

#define PUBLIC_TAG "agent-public-key"
#define SECRET_TAG "agent-secret-key"
#define ALGORITHM "ed25519"
#define LABEL_SIZE 12

bool key_equal(const PublicKey *a, const PublicKey *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

const char *key_to_text(Run *run, const PublicKey *key)
{
    return base64_encode(run, key->bytes, sizeof key->bytes);
}

const char *key_label(Run *run, const PublicKey *key)
{
    return text_format(run, "%.*s", LABEL_SIZE, key_to_text(run, key));
}

static Str format_line(Run *run, const char *tag, const char *encoded, const char *name)
{
    return str_format(run, "%s " ALGORITHM " %s%s%s\n", tag, encoded, *name ? " " : "", name);
}

/* Both kinds of line hold 32 bytes: the public key, or the seed of the secret one. */
static int parse_line(Run *run, Str line, const char *tag, unsigned char ret_bytes[32], Str *ret_name)
{
    Str kind = {0}, algorithm = {0}, encoded = {0};
    bool is_whole = str_next_word(&line, &kind) && str_next_word(&line, &algorithm) &&
                    str_next_word(&line, &encoded) && str_is(algorithm, ALGORITHM);
    if (!str_is(kind, tag) && str_is(kind, SECRET_TAG))
        return error_set(run, NO_POS, "this is a secret key; use the " KEY_PUBLIC_SUFFIX " file beside it");
    if (!str_is(kind, tag) && str_is(kind, PUBLIC_TAG))
        return error_set(run, NO_POS, "this is a public key; signing takes the secret one");
    if (!is_whole || !str_is(kind, tag) || !base64_decode_exactly(encoded, ret_bytes, 32))
        return error_set(run, NO_POS, "not a key from 'agent keygen', which starts '%s " ALGORITHM "'", tag);
    *ret_name = str_trim(line);
    return 0;
}

Str key_public_line(Run *run, const PublicKey *key, const char *name)
{
    return format_line(run, PUBLIC_TAG, key_to_text(run, key), name);
}

int key_check_absent(Run *run, const char *path)
{
    if (io_exists(path))
        return error_set(run, NO_POS, "'%s' exists already, and a key is never overwritten", path);
    return 0;
}

static int write_new_file(Run *run, const char *path, Str text, mode_t mode)
{
    TRY(key_check_absent(run, path));
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_text(text), .meta = {META_KEEP, META_KEEP, mode}};
    TRY(writer_put_file(run, writer, path_absolute(run, path), &file));
    return writer_commit(run, writer);
}

int key_save_public(Run *run, const char *path, const PublicKey *key, const char *name)
{
    return write_new_file(run, path, key_public_line(run, key, name), 0644);
}

static void wipe_key(void *key)
{
    sodium_memzero(key, sizeof(SecretKey));
}

static int expand_seed(Run *run, const unsigned char *seed, const SecretKey **ret_key)
{
    if (sodium_init() < 0)
        return error_set(run, NO_POS, "cannot start libsodium");
    SecretKey *key = NEW(run, SecretKey);
    run_defer(run, wipe_key, key);
    crypto_sign_seed_keypair(key->public_key.bytes, key->bytes, seed);
    *ret_key = key;
    return 0;
}

int key_create(Run *run, const char *path, const char *name, const SecretKey **ret_key)
{
    unsigned char seed[crypto_sign_SEEDBYTES];
    randombytes_buf(seed, sizeof seed);
    Str line = format_line(run, SECRET_TAG, base64_encode(run, seed, sizeof seed), name);
    TRY(write_new_file(run, path, line, 0600));
    return expand_seed(run, seed, ret_key);
}

int key_load(Run *run, const char *path, const SecretKey **ret_key)
{
    Str text, name;
    unsigned char seed[crypto_sign_SEEDBYTES];
    TRY(io_read_file(run, path, KEY_FILE_SIZE_MAX, &text));
    if (parse_line(run, utf8_skip_bom(text), SECRET_TAG, seed, &name) < 0)
        return error_wrap(run, NO_POS, "cannot use '%s'", path);

    struct stat status;
    if (stat(path, &status) < 0)
        return error_errno(run, errno, "cannot inspect '%s'", path);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(run, NO_POS, "others have access to the secret key '%s'; run 'chmod 600' on it",
                         path);
    return expand_seed(run, seed, ret_key);
}

int key_load_or_create(Run *run, const char *path, const char *name, const SecretKey **ret_key)
{
    return io_exists(path) ? key_load(run, path, ret_key) : key_create(run, path, name, ret_key);
}

int keyring_parse(Run *run, const Source *source, Keyring *keyring)
{
    size_t count_before = keyring->count;
    Str rest = utf8_skip_bom(source->text), line, name;
    for (uint32_t number = 1; str_next_line(&rest, &line); number++) {
        line = str_trim(line);
        if (!line.len || line.ptr[0] == '#')
            continue;
        NamedKey named;
        if (parse_line(run, line, PUBLIC_TAG, named.key.bytes, &name) < 0) {
            keyring->count = count_before;
            return error_place(run, ((SourcePos){source, number}));
        }
        named.name = str_c(run, name);
        vec_push(run, keyring, named);
    }
    return 0;
}

static void load_file(Run *run, const char *path, Keyring *keyring, StrList *problems)
{
    Source source = {.path = path, .secret = true};
    if (trust_read_file(run, path, KEY_FILE_SIZE_MAX, &source.text) < 0 ||
        keyring_parse(run, &source, keyring) < 0)
        vec_push(run, problems, error_line(run, error_take(run)));
}

Keyring keyring_load(Run *run, const char *path, StrList *ret_problems)
{
    Keyring keyring = {0};
    StrList names = {0};
    *ret_problems = (StrList){0};
    trust_forget();
    if (!io_is_directory(path))
        load_file(run, path, &keyring, ret_problems);
    else if (io_list_directory(run, AT_FDCWD, path, &names) < 0)
        vec_push(run, ret_problems, error_line(run, error_take(run)));
    FOR_EACH (name, &names)
        if (str_ends_with(*name, STR(KEY_PUBLIC_SUFFIX)))
            load_file(run, path_join(run, path, str_c(run, *name)), &keyring, ret_problems);
    return keyring;
}

const NamedKey *keyring_find(const Keyring *keyring, const PublicKey *key)
{
    FOR_EACH (named, keyring)
        if (key_equal(&named->key, key))
            return named;
    return NULL;
}
