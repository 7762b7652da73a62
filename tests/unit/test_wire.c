/* Envelopes, targets, the roster and allow-lists. */
#include "unit.h"

#include "base/buf.h"
#include "config/network.h"
#include "wire/envelope.h"
#include "wire/field.h"
#include "wire/fleet_request.h"
#include "wire/roster.h"

#include <sodium.h>

#define FLEET "fleet"

static SecretKey keys[3];
static const SecretKey *const first = &keys[0], *const second = &keys[1], *const alice = &keys[2];

static Str seal(Run *run, const char *kind, const SecretKey *key, json_t *payload)
{
    Str text = {0};
    assert_succeeds(run, envelope_seal(run, kind, FLEET, key, wire_keep(run, payload), &text));
    return text;
}

static void no_bit_of_an_envelope_can_change(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Envelope envelope = {0};
    Str text = seal(&run, KIND_REQUEST, first, json_pack("{s:i}", "a", 1));
    assert_succeeds(&run, envelope_open(&run, text, FLEET, &envelope));
    assert_str(&run, envelope.payload, "{\"a\":1}");

    for (size_t bit = 0; bit < text.len * 8; bit++) {
        Str changed = str_copy(&run, text);
        ((unsigned char *)changed.ptr)[bit / 8] ^= 1U << (bit % 8);
        if (envelope_open(&run, changed, FLEET, &envelope) == 0)
            fail_msg("byte %zu can change", bit / 8);
    }
    assert_fails(&run, envelope_open(&run, str_concat(&run, text, STR(" ")), FLEET, &envelope), "altered");
}

static void an_envelope_has_a_size_limit(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Buf filler = {.run = &run};
    Str text;
    buf_add_repeated(&filler, '\1', REPORT_PLAN_SIZE_MAX);
    Report report = {.result = {"id", RESULT_PLANNED, .plan = buf_str(&filler).ptr}};
    seal(&run, KIND_REPORT, first, report_to_json(&run, &report));

    buf_add_repeated(&filler, 'x', ENVELOPE_SIZE_MAX);
    json_auto_t *large = json_from_str(&run, buf_str(&filler));
    assert_fails(&run, envelope_seal(&run, KIND_REPORT, FLEET, first, large, &text), "larger than 512 KiB");
}

static void key_files_are_read_as_people_save_them(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Keyring keyring = {0};
    Source source = {"a.pub", str_format(&run, "\xEF\xBB\xBF# ours\r\n\r\n%s Zo\xC3\xAB M\r\n%s",
                                         str_c(&run, str_trim(key_public_line(&run, &first->public_key, ""))),
                                         key_public_line(&run, &second->public_key, "").ptr)};
    assert_succeeds(&run, keyring_parse(&run, &source, &keyring));
    assert_int_equal(keyring.count, 2);
    assert_string_equal(keyring_find(&keyring, &first->public_key)->name, "Zo\xC3\xAB M");

    source.text = str_concat(&run, source.text, STR("agent-secret-key ed25519 AAAA"));
    assert_fails(&run, keyring_parse(&run, &source, &keyring), "a.pub:5: this is a secret key");
    assert_int_equal(keyring.count, 2);
}

static void targets_narrow_each_other(UNUSED void **state)
{
    static const struct {
        const char *personalities, *hosts, *selectors;
        bool matches;
    } cases[] = {
        {"", "", "", true},
        {"storage,worker", "", "", true},
        {"work", "", "", false},
        {"", "a,worker-1", "", true},
        {"", "worker-10", "", false},
        {"", "ABCD-1", "", true},
        {"storage", "worker-1", "", false},
        {"", "", "zone=a,rack=x=y", true},
        {"", "", "zone=a,zone=b", false},
        {"", "", "zone=", false},
        {"", "", "zone!=a", false},
        {"", "", "disk!=ssd", true},
    };
    AUTO_RUN Run run = {0};
    HostConfig host = {"worker-1", "abcd-1", str_split(&run, STR("controller,worker"), STR(",")),
                       str_split(&run, STR("zone=a,rack=x=y"), STR(","))};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Target target = {str_split(&run, str_from(cases[i].personalities), STR(",")),
                         str_split(&run, str_from(cases[i].hosts), STR(",")),
                         str_split(&run, str_from(cases[i].selectors), STR(","))};
        if (target_matches(&target, &host) != cases[i].matches)
            fail_msg("wrong for %s", target_text(&run, &target));
    }
}

static const Member *claim(Run *run, Roster *roster, const SecretKey *key, int64_t serial,
                           const SecretKey *next)
{
    Identity identity = {{"host"}, "instance", serial, next ? key_to_text(run, &next->public_key) : NULL};
    assert_succeeds(
        run, roster_add_record(run, roster, seal(run, KIND_IDENTITY, key, identity_to_json(run, &identity))));
    return roster_find(roster, STR("host"));
}

static void a_retired_key_and_an_old_identity_change_nothing(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Roster roster = {FLEET, &(Keyring){0}};
    claim(&run, &roster, first, 5, NULL);
    assert_int_equal(claim(&run, &roster, first, 4, NULL)->identity.serial, 5);
    claim(&run, &roster, first, 6, second);

    const Member *member = claim(&run, &roster, first, 7, alice);
    assert_true(key_equal(&member->key, &second->public_key));
    assert_null(member->doubt);
    assert_non_null(claim(&run, &roster, alice, 8, NULL)->doubt);
}

static void only_an_operator_can_have_a_host_forgotten_and_only_once(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Keyring operators = {0};
    vec_push(&run, &operators, (NamedKey){alice->public_key, ""});
    Roster roster = {FLEET, &operators};
    claim(&run, &roster, first, 1, NULL);

    Str forged = seal(&run, KIND_FORGET, second, json_pack("{s:s}", "host", "host"));
    assert_fails(&run, roster_add_record(&run, &roster, forged), "not in trusted_keys");
    Str genuine = seal(&run, KIND_FORGET, alice, json_pack("{s:s}", "host", "host"));
    assert_succeeds(&run, roster_add_record(&run, &roster, genuine));
    assert_null(claim(&run, &roster, second, 1, NULL)->doubt);
    assert_succeeds(&run, roster_add_record(&run, &roster, genuine));
    assert_non_null(roster_find(&roster, STR("host")));
}

static void a_listed_key_takes_its_name_from_any_other(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Keyring listed = {0};
    vec_push(&run, &listed, (NamedKey){second->public_key, "host"});
    vec_push(&run, &listed, (NamedKey){first->public_key, "another-host"});
    Roster roster = {FLEET, &(Keyring){0}, &listed};
    assert_non_null(claim(&run, &roster, first, 9, NULL)->doubt);
    assert_null(claim(&run, &roster, second, 1, NULL)->doubt);
    assert_true(key_equal(&claim(&run, &roster, first, 10, NULL)->key, &second->public_key));
}

static void networks_hold_their_addresses(UNUSED void **state)
{
    static const struct {
        const char *network, *address;
        bool holds;
    } cases[] = {
        {"192.0.2.1", "192.0.2.1", true},        {"192.0.2.1", "192.0.2.10", false},
        {"192.0.2.0/25", "192.0.2.127", true},   {"192.0.2.0/25", "192.0.2.128", false},
        {"192.0.2.1", "::ffff:192.0.2.1", true}, {"0.0.0.0/0", "::1", false},
        {"fd00::/64", "fd00::1:2", true},        {"fd00::/64", "fd00:0:0:1::2", false},
    };
    AUTO_RUN Run run = {0};
    Network network = {0}, address = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_succeeds(&run, network_parse(&run, cases[i].network, &network));
        assert_succeeds(&run, network_parse(&run, cases[i].address, &address));
        assert_int_equal(network_contains(&network, &address), cases[i].holds);
    }
    assert_fails(&run, network_parse(&run, "192.0.2.0/33", &network), "neither an IP address");
    assert_fails(&run, network_parse(&run, "192.0.2.0/", &network), "neither an IP address");
}

int main(void)
{
    if (sodium_init() < 0)
        return 1;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        crypto_sign_seed_keypair(keys[i].public_key.bytes, keys[i].bytes,
                                 (unsigned char[crypto_sign_SEEDBYTES]){(unsigned char)i});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_bit_of_an_envelope_can_change),
        cmocka_unit_test(an_envelope_has_a_size_limit),
        cmocka_unit_test(key_files_are_read_as_people_save_them),
        cmocka_unit_test(targets_narrow_each_other),
        cmocka_unit_test(a_retired_key_and_an_old_identity_change_nothing),
        cmocka_unit_test(only_an_operator_can_have_a_host_forgotten_and_only_once),
        cmocka_unit_test(a_listed_key_takes_its_name_from_any_other),
        cmocka_unit_test(networks_hold_their_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
