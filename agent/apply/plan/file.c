#include "apply/plan/file.h"
#include "base/base64.h"
#include "base/io.h"
#include "base/path.h"
#include "state/lock.h"
#include "sys/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under paths.state. */
#define KEY_FILE "plan.key"
#define KEY_LOCK "plan.lock"
#define KEPT_FOLDER "plans"

#define KEY_SIZE crypto_aead_xchacha20poly1305_ietf_KEYBYTES
#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define SEAL_SIZE (NONCE_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES)

#define BYTES(s) ((const unsigned char *)(s).ptr)

/* 1, or 0 if there is none. */
static int load_key(Run *run, const Config *config, Str *ret_key)
{
    const char *path = path_join(run, config->paths.state, KEY_FILE);
    if (sodium_init() < 0)
        return error_set(run, NO_POS, "cannot start libsodium");
    int found = io_read_file_if_exists(run, path, KIB, ret_key);
    if (found > 0 && ret_key->len != KEY_SIZE)
        return error_set(run, NO_POS, "'%s' is damaged; remove it, and make the plan again", path);
    return found;
}

static int load_or_make_key(Run *run, const Config *config, Str *ret_key)
{
    AUTO_CLOSE int lock = -1;
    TRY(lock_take(run, config, KEY_LOCK, true, &lock));
    int found = load_key(run, config, ret_key);
    if (found != 0)
        return found;

    char *bytes = NEW_ARRAY(run, char, KEY_SIZE);
    randombytes_buf(bytes, KEY_SIZE);
    *ret_key = (Str){bytes, KEY_SIZE};
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_text(*ret_key), .meta = {META_KEEP, META_KEEP, 0600}};
    TRY(writer_put_file(run, writer, path_join(run, path_absolute(run, config->paths.state), KEY_FILE),
                        &file));
    return writer_commit(run, writer);
}

/* The same however the file is laid out. */
static Str vouched_text(Run *run, const json_t *document)
{
    return json_to_str(run, document, JSON_COMPACT | JSON_SORT_KEYS);
}

int plan_seal(Run *run, const Config *config, const Plan *plan, json_t *document)
{
    Str key, packed = plan_pack(run, plan), vouched = vouched_text(run, document);
    TRY(load_or_make_key(run, config, &key));
    size_t size = SEAL_SIZE + packed.len;
    unsigned char *box = NEW_ARRAY(run, unsigned char, size);
    randombytes_buf(box, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(box + NONCE_SIZE, NULL, BYTES(packed), packed.len,
                                               BYTES(vouched), vouched.len, NULL, box, BYTES(key));
    json_object_set_new(document, "sealed", json_string(base64_encode(run, box, size)));
    return 0;
}

int plan_unseal(Run *run, const Config *config, json_t *document, Plan **ret_plan)
{
    Str key, text = str_copy(run, json_str(json_object_get(document, "sealed")));
    json_object_del(document, "sealed");
    Str vouched = vouched_text(run, document);
    int has_key = load_key(run, config, &key);
    TRY(has_key);

    Str box;
    if (!base64_decode(run, text, &box) || box.len < SEAL_SIZE)
        return error_set(run, NO_POS, "it is damaged");
    unsigned char *packed = NEW_ARRAY(run, unsigned char, box.len);
    if (!has_key || crypto_aead_xchacha20poly1305_ietf_decrypt(packed, NULL, NULL, BYTES(box) + NONCE_SIZE,
                                                               box.len - NONCE_SIZE, BYTES(vouched),
                                                               vouched.len, BYTES(box), BYTES(key)) != 0)
        return error_set(run, NO_POS,
                         "it has been edited, or was made on another host or with another state than '%s'",
                         config->paths.state);
    return plan_unpack(run, (Str){(const char *)packed, box.len - SEAL_SIZE}, ret_plan);
}

/* Kept plans. */

typedef struct Kept {
    const char *path;
    int64_t written_ns;
} Kept;

static int newest_first(const void *one, const void *other)
{
    int64_t a = ((const Kept *)one)->written_ns, b = ((const Kept *)other)->written_ns;
    return (a < b) - (a > b);
}

static int make_room(Run *run, const char *folder)
{
    StrList names;
    VEC(Kept) kept = {0};
    TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    FOR_EACH (name, &names) {
        struct stat status;
        const char *path = path_join(run, folder, name->ptr);
        if (lstat(path, &status) == 0)
            vec_push(run, &kept,
                     (Kept){.path = path,
                            .written_ns = status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec});
    }
    if (kept.count < PLANS_KEPT)
        return 0;
    qsort(kept.items, kept.count, sizeof *kept.items, newest_first);
    for (size_t i = PLANS_KEPT - 1; i < kept.count; i++)
        if (unlink(kept.items[i].path) < 0)
            return error_errno(run, errno, "cannot remove '%s'", kept.items[i].path);
    return 0;
}

static const char *kept_path(Run *run, const Config *config, const char *id)
{
    return text_format(run, "%s/" KEPT_FOLDER "/%s.plan", config->paths.state, id);
}

int plan_keep(Run *run, const Config *config, const char *id, const Plan *plan)
{
    const char *folder = path_join(run, config->paths.state, KEPT_FOLDER);
    json_t *document = plan_document_new(run, PLAN_OF_HOST);
    TRY(plan_seal(run, config, plan, document));
    TRY(lock_make_private_folder(run, folder));
    TRY(make_room(run, folder));
    return plan_document_write(run, kept_path(run, config, id), document);
}

int plan_find_kept(Run *run, const Config *config, const char *id, Plan **ret_plan)
{
    const char *path = kept_path(run, config, id);
    json_t *document;
    if (!io_exists(path))
        return error_set(run, NO_POS, "the host does not have that plan; it keeps its last %d", PLANS_KEPT);
    if (plan_document_read(run, path, PLAN_OF_HOST, &document) < 0 ||
        plan_unseal(run, config, document, ret_plan) < 0)
        return error_wrap(run, NO_POS, "cannot use the plan '%s'", path);
    return 0;
}
