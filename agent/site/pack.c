#include "site/pack.h"
#include "base/io.h"
#include "site/folder.h"
#include "site/tar.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>

typedef struct Packing {
    crypto_generichash_state hash; /* Of the file in hand. */
    TarWriter *writer;
    int folder_fd;
} Packing;

static int pack_chunk(UNUSED Run *run, Str chunk, void *context)
{
    Packing *packing = context;
    crypto_generichash_update(&packing->hash, (const unsigned char *)chunk.ptr, chunk.len);
    return tar_write_content(packing->writer, chunk);
}

static int pack_content(Run *run, Packing *packing, const SiteEntry *entry)
{
    AUTO_CLOSE int fd = -1;
    TRY(site_folder_open_file(run, packing->folder_fd, entry, &fd));
    Content content = content_of_file(fd);
    content.end = entry->size;
    Digest packed;
    crypto_generichash_init(&packing->hash, NULL, 0, sizeof packed);
    TRY(content_for_each_chunk(run, content, pack_chunk, packing));
    crypto_generichash_final(&packing->hash, packed.bytes, sizeof packed);
    if (!digest_equal(&packed, &entry->content))
        return error_set(run, NO_POS, "'%s' has changed meanwhile; try again", entry->path);
    return 0;
}

static int pack_whole(Run *run, Packing *packing, const SiteListing *listing)
{
    FOR_EACH (entry, listing) {
        TRY(tar_write_entry(packing->writer, entry));
        if (site_entry_has_content(entry))
            TRY(pack_content(run, packing, entry));
    }
    return 0;
}

static int pack_delta(Run *run, Packing *packing, const SiteListing *listing, const SiteListing *base)
{
    TRY(tar_write_entry(packing->writer,
                        &(SiteEntry){.kind = SITE_FILE, .path = DELTA_LISTING, .size = listing->text.len}));
    TRY(tar_write_content(packing->writer, listing->text));
    FOR_EACH (entry, listing) {
        if (!site_entry_has_content(entry) || site_listing_has(base, entry))
            continue;
        SiteEntry named = *entry;
        named.path = text_format(run, DELTA_FILES "%s", entry->path);
        TRY(tar_write_entry(packing->writer, &named));
        TRY(pack_content(run, packing, entry));
    }
    return 0;
}

static int pack(Run *run, const SiteTree *tree, const SiteListing *base, int fd)
{
    TRY(site_listing_check_links(run, &tree->listing));
    AUTO_CLOSE int folder_fd = open(tree->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return error_errno(run, errno, "cannot open the folder");
    Packing packing = {.folder_fd = folder_fd};
    TRY(tar_writer_open(run, fd, base ? base->text : STR(""), &packing.writer));
    TRY(base ? pack_delta(run, &packing, &tree->listing, base) : pack_whole(run, &packing, &tree->listing));
    return tar_writer_finish(packing.writer);
}

int site_pack(Run *run, const SiteTree *tree, const SiteListing *base, int fd)
{
    return pack(run, tree, base, fd) < 0 ? error_wrap(run, NO_POS, "cannot pack the site '%s'", tree->name)
                                         : 0;
}
