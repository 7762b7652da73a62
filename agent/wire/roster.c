#include "wire/roster.h"
#include "base/base64.h"
#include "wire/envelope.h"
#include "wire/field.h"

#include <stdlib.h>
#include <string.h>

Member *roster_find(const Roster *roster, Str name)
{
    Member *member = map_get(&roster->members, name);
    return member && !member->forgotten ? member : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(Member *const *)a)->identity.host.name, (*(Member *const *)b)->identity.host.name);
}

Members roster_members(Run *run, const Roster *roster)
{
    Members members = {0};
    FOR_EACH (entry, &roster->members)
        if (!((const Member *)entry->value)->forgotten)
            vec_push(run, &members, entry->value);
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_names);
    return members;
}

static Member *admit(Run *run, Roster *roster, const Identity *identity, const PublicKey *key)
{
    Member *member = NEW(run, Member);
    *member = (Member){.identity = *identity, .key = *key};
    map_set(run, &roster->members, str_from(identity->host.name), member);
    return member;
}

static void claim_among_listed(Run *run, Roster *roster, const Identity *identity, const PublicKey *key)
{
    const NamedKey *listed = keyring_find(roster->host_keys, key);
    bool is_listed = listed && strcmp(listed->name, identity->host.name) == 0;
    Member *member = roster_find(roster, str_from(identity->host.name));
    if (!member)
        member = admit(run, roster, identity, key);
    else if (!member->doubt && (!is_listed || identity->serial <= member->identity.serial))
        return;
    member->identity = *identity;
    member->key = *key;
    member->doubt = is_listed ? NULL
                              : text_format(run, "its machine key %s is not in host_keys under its name",
                                            key_label(run, key));
}

static void claim_as_first(Run *run, Roster *roster, const Identity *identity, const PublicKey *key)
{
    const char *name = identity->host.name;
    Member *member = roster_find(roster, str_from(name)) ?: admit(run, roster, identity, key);
    if (keyring_find(&member->retired, key))
        return;
    if (!key_equal(&member->key, key)) {
        member->doubt =
            text_format(run,
                        "a second machine key, %s, claims this name; if the host was reinstalled, "
                        "run 'agent fleet --forget %s'",
                        key_label(run, key), name);
        return;
    }
    if (identity->serial > member->identity.serial)
        member->identity = *identity;

    PublicKey next;
    if (base64_decode_exactly(str_from(identity->next_key), next.bytes, sizeof next.bytes) &&
        !key_equal(&next, key)) {
        vec_push(run, &member->retired, (NamedKey){*key, name});
        member->key = next;
    }
}

static int forget(Run *run, Roster *roster, Str text)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open_trusted(run, text, roster->fleet, roster->operators, &envelope, &payload));
    Member *member = roster_find(roster, str_from(field_text(payload, "host")));
    if (member && !map_has(&roster->forgettings, envelope.payload))
        member->forgotten = true;
    map_set(run, &roster->forgettings, envelope.payload, NULL);
    return 0;
}

int roster_add_record(Run *run, Roster *roster, Str text)
{
    Envelope envelope;
    TRY(envelope_open(run, text, roster->fleet, &envelope));
    if (str_is(envelope.kind, KIND_FORGET))
        return forget(run, roster, text);
    if (!str_is(envelope.kind, KIND_IDENTITY))
        return error_set(run, NO_POS, "it is not about a host");

    json_t *payload;
    Identity identity;
    TRY(wire_parse_object(run, envelope.payload, &payload));
    TRY(identity_from_json(run, payload, &identity));
    (roster->host_keys ? claim_among_listed : claim_as_first)(run, roster, &identity, &envelope.signer);
    return 0;
}

int roster_add_report(Run *run, const Roster *roster, Member *member, Str text, Report *ret_report)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open(run, text, roster->fleet, &envelope));
    if (!str_is(envelope.kind, KIND_REPORT) || !key_equal(&envelope.signer, &member->key) || member->doubt)
        return error_set(run, NO_POS, "it is not a report signed by the host's own key");
    TRY(wire_parse_object(run, envelope.payload, &payload));

    Report report = report_from_json(run, payload);
    if (strcmp(report.instance, member->identity.instance) != 0)
        return error_set(run, NO_POS, "it is from before the host's state was replaced");
    if (!member->has_report || report.sent_ms >= member->report.sent_ms)
        member->report = report;
    member->has_report = true;
    *ret_report = report;
    return 0;
}
