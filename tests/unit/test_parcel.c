/* Parcels, and the attachments that carry their chunks between the agent and its messenger. */
#include "unit.h"

#include "base/buf.h"
#include "ipc/channel.h"
#include "wire/field.h"
#include "wire/shipment.h"

#include <sodium.h>
#include <sys/socket.h>
#include <unistd.h>

#define HASH "\"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\""
#define PARCEL "{\"hash\": " HASH ", \"size\": 1}"
#define DELTA "{\"base\": " HASH ", \"parcel\": " PARCEL "}"
#define FIVE_DELTAS DELTA "," DELTA "," DELTA "," DELTA "," DELTA

static Str some_bytes(Run *run, size_t size)
{
    char *bytes = NEW_ARRAY(run, char, size);
    randombytes_buf_deterministic(bytes, size, (unsigned char[randombytes_SEEDBYTES]){0});
    return (Str){bytes, size};
}

static void only_the_next_chunk_is_taken(UNUSED void **state)
{
    const size_t sizes[] = {1, PARCEL_CHUNK_SIZE, PARCEL_CHUNK_SIZE + 1, 3 * PARCEL_CHUNK_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_RUN Run run = {0};
        Chunks chunks = parcel_cut(&run, some_bytes(&run, sizes[i]), (uint32_t)i);
        ChunkReader reader = parcel_reader(chunks.parcel);
        Buf gathered = {.run = &run};
        Str content;
        for (size_t next = 0; next < chunks.count; next++) {
            Str record = parcel_record(&run, &chunks, next);
            for (size_t other = 0; other < chunks.count; other++)
                assert_true(other == next ||
                            !parcel_take(&reader, parcel_record(&run, &chunks, other), &content));
            const size_t places[] = {0, PARCEL_HASH_SIZE - 1, PARCEL_HASH_SIZE, record.len - 1};
            for (size_t j = 0; j < COUNT_OF(places); j++) {
                Str changed = str_copy(&run, record);
                ((char *)changed.ptr)[places[j]] ^= 1;
                assert_false(parcel_take(&reader, changed, &content));
                assert_false(parcel_take(&reader, str_slice(record, 0, places[j]), &content));
            }
            assert_true(reader.missing > 0);
            assert_true(parcel_take(&reader, record, &content));
            buf_add(&gathered, content);
        }
        assert_int_equal(reader.missing, 0);
        assert_true(str_equal(buf_str(&gathered), chunks.bytes));
    }
}

static void a_parcel_cannot_outgrow_its_size(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Chunks chunks = parcel_cut(&run, STR("four"), 0);
    ChunkReader reader = parcel_reader((Parcel){.hash = chunks.parcel.hash, .size = 3});
    assert_false(parcel_take(&reader, parcel_record(&run, &chunks, 0), &(Str){0}));
}

static int read_shipment(Run *run, const char *pack, const char *deltas)
{
    json_t *json;
    Str text = str_format(
        run, "{\"digest\": " HASH ", \"pack\": %s, \"pack_of\": " HASH ", \"deltas\": [%s]}", pack, deltas);
    assert_succeeds(run, wire_parse_object(run, text, &json));
    return shipment_from_json(run, json, &(Shipment){0});
}

static void a_shipment_has_limits(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_succeeds(&run, read_shipment(&run, PARCEL, FIVE_DELTAS));
    assert_fails(&run, read_shipment(&run, PARCEL, FIVE_DELTAS "," DELTA), "cannot read");
    assert_fails(&run, read_shipment(&run, PARCEL, "{\"base\": \"..\", \"parcel\": " PARCEL "}"),
                 "cannot read");
    assert_succeeds(&run, read_shipment(&run, PARCEL, "{\"base\": " HASH ", \"enclosed\": \"YQ==\"}"));
    const char *contents[] = {"", ", \"enclosed\": \"\"", ", \"enclosed\": \"a\"",
                              ", \"enclosed\": \"YQ==\", \"parcel\": " PARCEL};
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        assert_fails(&run,
                     read_shipment(&run, PARCEL, text_format(&run, "{\"base\": " HASH "%s}", contents[i])),
                     "cannot read");
    const char *packs[] = {"{\"hash\": " HASH ", \"size\": 0}", "{\"hash\": " HASH ", \"size\": 3221225473}",
                           "{\"hash\": \"a:b\", \"size\": 1}",
                           "{\"hash\": " HASH ", \"size\": 1, \"more\": 1}"};
    for (size_t i = 0; i < COUNT_OF(packs); i++)
        assert_fails(&run, read_shipment(&run, packs[i], ""), "cannot read");
}

static void an_attachment_arrives_whole_however_it_is_split(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Channel sender = {.fd = ends[0]}, receiver = {.fd = ends[1]};
    Str bytes = some_bytes(&run, MIB);
    assert_succeeds(&run, channel_send(&run, &sender, wire_keep(&run, channel_attach(json_object(), bytes))));
    assert_succeeds(&run, channel_send_line(&run, &sender, STR("{\"type\": \"next\"}")));
    assert_succeeds(&run, channel_send_line(&run, &sender, STR("{\"attachment\": -1}")));

    json_t *messages[2];
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        while (channel_next(&run, &receiver, &messages[i]) == 0) {
            assert_succeeds(&run, channel_flush(&run, &sender));
            assert_int_equal(channel_fill(&run, &receiver), 1);
        }
        wire_keep(&run, messages[i]);
    }
    assert_true(str_equal(channel_attachment(messages[0]), bytes));
    assert_string_equal(channel_type(messages[1]), "next");
    assert_int_equal(channel_fill(&run, &receiver), 1);
    assert_fails(&run, channel_next(&run, &receiver, messages), "larger than the limit");
    channel_close(&sender);
    channel_close(&receiver);
}

int main(void)
{
    if (sodium_init() < 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_next_chunk_is_taken),
        cmocka_unit_test(a_parcel_cannot_outgrow_its_size),
        cmocka_unit_test(a_shipment_has_limits),
        cmocka_unit_test(an_attachment_arrives_whole_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
