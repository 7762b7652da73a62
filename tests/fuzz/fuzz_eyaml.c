/* eyaml's tokens and marks. The input is a file, which is read both as saved and as edited. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "base/log.h"
#include "hiera/eyaml_file.h"

#include <assert.h>
#include <openssl/rand.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Random keys and ciphertexts would send each run of the fuzzer another way. */
static int repeatable_bytes(unsigned char *bytes, int count)
{
    static unsigned short state[3];
    for (int i = 0; i < count; i++)
        bytes[i] = (unsigned char)nrand48(state);
    return 1;
}

/* One pair for all inputs, in a run that never ends. */
static EyamlKeys make_keys(void)
{
    static Run run;
    static EyamlKeys keys;
    Str private_pem, public_pem;
    if (!keys.private_key) {
        static const RAND_METHOD repeatable = {.bytes = repeatable_bytes, .pseudorand = repeatable_bytes};
        RAND_set_rand_method(&repeatable);
        bool made = pkcs7_make_keys(&run, PKCS7_KEY_BITS_MIN, &private_pem, &public_pem) == 0 &&
                    pkcs7_read_private_key(&run, private_pem, &keys.private_key) == 0 &&
                    pkcs7_read_public_key(&run, public_pem, &keys.public_key) == 0;
        assert(made);
        keys.private_name = "fuzz";
    }
    return keys;
}

/* Marking a file and sealing it again, with no edit between, changes nothing. */
static void open_and_close(Run *run, EyamlKeys *keys, const Source *saved)
{
    EyamlOriginals originals = {0};
    Source marked = {.path = "marked"};
    Str text;
    eyaml_decrypt_text(run, keys, saved->text, &text);
    eyaml_file_reveal(run, keys, saved, &text);
    if (eyaml_file_mark(run, keys, saved, &originals, &marked.text) == 0 &&
        eyaml_file_seal(run, keys, &marked, &originals, &text) == 0 && !str_contains(saved->text, STR("DEC")))
        assert(str_equal(text, saved->text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {.log = &(Log){0}};
    EyamlKeys keys = make_keys();
    Source input = {.path = "fuzz", .text = {size ? (const char *)data : "", size}},
           sealed = {.path = "sealed"};
    open_and_close(&run, &keys, &input);
    if (eyaml_file_seal(&run, &keys, &input, &(EyamlOriginals){0}, &sealed.text) == 0)
        open_and_close(&run, &keys, &sealed);
    return 0;
}
