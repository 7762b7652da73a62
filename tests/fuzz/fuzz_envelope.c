/* All that a fleet's broker or key files can bring: raw, and as the payload of a good signature. */
#include "config/network.h"
#include "wire/envelope.h"
#include "wire/field.h"
#include "wire/fleet_request.h"
#include "wire/roster.h"

#include <sodium.h>
#include <stdlib.h>

#define FLEET "fleet"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_request(Run *run, Str kind, json_t *payload)
{
    FleetRequest sent, again;
    HostConfig host = {.name = "worker-0"};
    vec_push(run, &host.labels, STR("zone=a"));
    if (fleet_request_from_json(run, kind, payload, &sent) < 0)
        return;
    if (fleet_request_from_json(run, kind, wire_keep(run, fleet_request_to_json(run, &sent)), &again) < 0 ||
        target_matches(&sent.target, &host) != target_matches(&again.target, &host))
        abort();
}

static void try_signed(Run *run, json_t *payload)
{
    static SecretKey key;
    if (sodium_init() == 0)
        crypto_sign_seed_keypair(key.public_key.bytes, key.bytes, (unsigned char[crypto_sign_SEEDBYTES]){0});
    Keyring operators = {0};
    vec_push(run, &operators, (NamedKey){key.public_key, ""});
    Roster roster = {FLEET, &operators};
    Str text;
    Report report;

    if (envelope_seal(run, KIND_IDENTITY, FLEET, &key, payload, &text) < 0 ||
        roster_add_record(run, &roster, text) < 0)
        return;
    Member *member = roster_members(run, &roster).items[0];
    if (envelope_seal(run, KIND_REPORT, FLEET, &key, payload, &text) == 0)
        roster_add_report(run, &roster, member, text, &report);
    if (envelope_seal(run, KIND_FORGET, FLEET, &key, payload, &text) == 0 &&
        (roster_add_record(run, &roster, text) < 0 || roster_members(run, &roster).count))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    Keyring keys = {0};
    keyring_parse(&run, &(Source){"keys.pub", text}, &keys);
    network_parse(&run, str_c(&run, text), &(Network){0});
    envelope_open(&run, text, FLEET, &(Envelope){0});

    json_t *payload;
    if (wire_parse_object(&run, text, &payload) == 0) {
        try_request(&run, STR(KIND_REQUEST), payload);
        try_request(&run, STR(KIND_STANDING), payload);
        try_signed(&run, payload);
    }
    return 0;
}
