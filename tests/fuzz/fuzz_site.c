/* A site's listing, pack and delta. Input that is not compressed is a tar archive, whose headers' checks are
 * put right first. Whatever unpacks must be what its listing says, and nothing may appear beside it. */
#include "scratch.h"
#include "site/folder.h"
#include "site/unpack.h"
#include "sys/libzstd.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define BLOCK_SIZE 512
#define CHECK_OFFSET 148
#define CHECK_SIZE 8
#define MAGIC_OFFSET 257

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void repair_checks(unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at + BLOCK_SIZE <= size; at += BLOCK_SIZE) {
        unsigned char *block = bytes + at;
        unsigned sum = 0;
        if (memcmp(block + MAGIC_OFFSET, "ustar", strlen("ustar")) != 0)
            continue;
        memset(block + CHECK_OFFSET, ' ', CHECK_SIZE);
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            sum += block[i];
        (void)snprintf((char *)block + CHECK_OFFSET, CHECK_SIZE, "%06o", sum);
    }
}

static Str as_pack(Run *run, Str input)
{
    static ZSTD_CCtx *compressor;
    const LibZstd *zstd;
    if (str_starts_with(input, STR("\x28\xb5\x2f\xfd")))
        return input;
    if (libzstd_load(run, &zstd) < 0)
        abort();
    compressor = compressor ?: zstd->createCCtx();
    Str tar = str_copy(run, input);
    repair_checks((unsigned char *)tar.ptr, tar.len);
    ZSTD_outBuffer out = {.dst = NEW_ARRAY(run, char, 2 * tar.len + KIB), .size = 2 * tar.len + KIB};
    if (zstd->compressStream2(compressor, &out, &(ZSTD_inBuffer){.src = tar.ptr, .size = tar.len},
                              ZSTD_e_end))
        abort();
    return (Str){out.dst, out.pos};
}

static void check_and_remove(Run *run, const char *folder, const SiteListing *listing)
{
    SiteListing found, parsed;
    StrList beside;
    if (listing && (site_folder_list(run, folder, &found) < 0 || !str_equal(found.text, listing->text) ||
                    site_listing_parse(run, listing->text, listing->digest, &parsed) < 0))
        abort();
    if (site_folder_remove(run, folder) < 0 ||
        io_list_directory(run, AT_FDCWD, scratch_folder(), &beside) < 0 || beside.count != 1)
        abort();
}

static const char *digest_of(Run *run, Str text)
{
    Digest digest = digest_of_text(text);
    return digest_text(run, &digest);
}

/* A delta's listing follows its first header. */
static const char *digest_in_delta(Run *run, Str tar)
{
    Str rest = str_skip(tar, BLOCK_SIZE);
    return digest_of(run, str_slice(rest, 0, str_find(rest, (Str){"\0", 2}) + 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str input = {(const char *)data, size};
    SiteListing listing;
    site_listing_parse(&run, input, digest_of(&run, input), &listing);

    /* A few bytes can ask for a sparse file of gigabytes. */
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){.rlim_cur = 16 * MIB, .rlim_max = 16 * MIB});
    AUTO_CLOSE int fd = open(scratch_write(&run, "pack", as_pack(&run, input)), O_RDONLY | O_CLOEXEC);
    const char *folder = path_join(&run, scratch_folder(), "site");
    mkdir(folder, 0700);
    check_and_remove(&run, folder, site_unpack(&run, fd, folder, &listing) < 0 ? NULL : &listing);

    mkdir(folder, 0700);
    lseek(fd, 0, SEEK_SET);
    int result = site_unpack_delta(&run, fd, digest_in_delta(&run, input), &(SiteTree){.folder = folder},
                                   folder, &listing);
    check_and_remove(&run, folder, result < 0 ? NULL : &listing);
    return 0;
}
