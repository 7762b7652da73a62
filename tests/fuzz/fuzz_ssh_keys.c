/* The lines of authorized_keys and known_hosts. One that is written reads back as itself. */
#include "types/ssh/key_lines.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_key(Run *run, const AuthorizedKey *key)
{
    AuthorizedKey again;
    if (!authorized_key_parse(authorized_key_format(run, key), &again) ||
        !str_equal(key->options, again.options) || !str_equal(key->type, again.type) ||
        !str_equal(key->key, again.key) || !str_equal(key->name, again.name))
        abort();
}

static void check_host(Run *run, const KnownHost *host)
{
    KnownHost again;
    if (!known_host_parse(known_host_format(run, host), &again) || !str_equal(host->name, again.name) ||
        !str_equal(host->aliases, again.aliases) || !str_equal(host->type, again.type) ||
        !str_equal(host->key, again.key))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str rest = {(const char *)data, size}, line;
    while (str_next_line(&rest, &line)) {
        AuthorizedKey key = {.options = line, .type = STR("ssh-rsa"), .key = STR("AAAA"), .name = STR("a")};
        KnownHost host;
        if (authorized_key_is_options(line))
            check_key(&run, &key);
        if (authorized_key_parse(line, &key) &&
            (key.options.len == 0 || authorized_key_is_options(key.options)))
            check_key(&run, &key);
        if (known_host_parse(line, &host))
            check_host(&run, &host);
    }
    return 0;
}
