/* libarchive sees only the tar. Its own zstd filter writes no checksum in Debian 11 and 12, stops reading
 * before the checksum, and puts no bound on what it expands. */
#include "site/tar.h"
#include "base/io.h"
#include "sys/libarchive.h"
#include "sys/libzstd.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (128 * KIB)
#define COMPRESSION_LEVEL 3
/* That level's own, and the largest that a reader accepts unasked. */
#define WINDOW_LOG_MIN 21
#define WINDOW_LOG_MAX 27

/* What a reader and a writer share. */
typedef struct Stream {
    Run *run;
    const LibArchive *tar;
    const LibZstd *zstd;
    struct archive *archive;
    int fd;
    bool has_failed; /* In a callback, which has left its error in the run. */
    char compressed[BUFFER_SIZE];
} Stream;

static int stream_start(Run *run, int fd, Stream *stream)
{
    stream->run = run;
    stream->fd = fd;
    TRY(libarchive_load(run, &stream->tar));
    return libzstd_load(run, &stream->zstd);
}

static int stream_fail(Stream *stream, const char *what)
{
    if (stream->has_failed)
        return -1;
    return error_set(stream->run, NO_POS, "%s: %s", what,
                     stream->tar->error_string(stream->archive) ?: "no cause is known");
}

struct TarWriter {
    Stream stream;
    ZSTD_CCtx *compressor;
    struct archive_entry *header;
};

static int compress(TarWriter *writer, Str bytes, ZSTD_EndDirective directive)
{
    Stream *stream = &writer->stream;
    ZSTD_inBuffer in = {.src = bytes.ptr, .size = bytes.len};
    size_t left;
    do {
        ZSTD_outBuffer out = {.dst = stream->compressed, .size = BUFFER_SIZE};
        left = stream->zstd->compressStream2(writer->compressor, &out, &in, directive);
        if (stream->zstd->isError(left))
            return error_set(stream->run, NO_POS, "cannot compress: %s", stream->zstd->getErrorName(left));
        TRY(io_write_all(stream->run, stream->fd, (Str){stream->compressed, out.pos}));
    } while (directive == ZSTD_e_end ? left > 0 : in.pos < in.size);
    return 0;
}

static la_ssize_t take_block(UNUSED struct archive *archive, void *context, const void *block, size_t size)
{
    TarWriter *writer = context;
    if (writer->stream.has_failed || compress(writer, (Str){block, size}, ZSTD_e_continue) < 0) {
        writer->stream.has_failed = true;
        return -1;
    }
    return (la_ssize_t)size;
}

static void free_writer(void *context)
{
    TarWriter *writer = context;
    /* To free an archive ends it, and the descriptor may be another file's by now. */
    writer->stream.has_failed = true;
    writer->stream.tar->write_free(writer->stream.archive);
    writer->stream.tar->entry_free(writer->header);
    writer->stream.zstd->freeCCtx(writer->compressor);
}

/* A repeat lies about as far back as the known text is long. */
static void refer_to(TarWriter *writer, Str known)
{
    const LibZstd *zstd = writer->stream.zstd;
    int window_log = WINDOW_LOG_MIN;
    while (window_log < WINDOW_LOG_MAX && ((size_t)1 << window_log) < 2 * known.len)
        window_log++;
    zstd->CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, window_log);
    zstd->CCtx_setParameter(writer->compressor, ZSTD_c_enableLongDistanceMatching, 1);
    zstd->CCtx_refPrefix(writer->compressor, known.ptr, known.len);
}

int tar_writer_open(Run *run, int fd, Str known, TarWriter **ret_writer)
{
    TarWriter *writer = NEW(run, TarWriter);
    Stream *stream = &writer->stream;
    TRY(stream_start(run, fd, stream));
    stream->archive = stream->tar->write_new();
    writer->header = stream->tar->entry_new();
    writer->compressor = stream->zstd->createCCtx();
    run_defer(run, free_writer, writer);
    if (!stream->archive || !writer->header || !writer->compressor)
        return error_errno(run, ENOMEM, "cannot start an archive");

    stream->zstd->CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    stream->zstd->CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    if (known.len)
        refer_to(writer, known);
    /* GNU's format takes names as bytes, whatever the locale. */
    if (stream->tar->write_set_format_gnutar(stream->archive) != ARCHIVE_OK ||
        stream->tar->write_open(stream->archive, writer, NULL, take_block, NULL) != ARCHIVE_OK)
        return stream_fail(stream, "cannot start an archive");
    *ret_writer = writer;
    return 0;
}

int tar_write_entry(TarWriter *writer, const SiteEntry *entry)
{
    const LibArchive *tar = writer->stream.tar;
    mode_t type = entry->kind == SITE_FOLDER ? S_IFDIR : entry->kind == SITE_LINK ? S_IFLNK : S_IFREG;
    tar->entry_set_pathname(writer->header, entry->path);
    tar->entry_set_mode(writer->header, type | site_entry_mode(entry));
    tar->entry_set_size(writer->header, (la_int64_t)entry->size);
    tar->entry_set_symlink(writer->header, entry->target);
    tar->entry_set_mtime(writer->header, site_entry_time(entry), 0);
    if (tar->write_header(writer->stream.archive, writer->header) != ARCHIVE_OK)
        return stream_fail(&writer->stream, "cannot write the archive");
    return 0;
}

int tar_write_content(TarWriter *writer, Str chunk)
{
    if (writer->stream.tar->write_data(writer->stream.archive, chunk.ptr, chunk.len) != (la_ssize_t)chunk.len)
        return stream_fail(&writer->stream, "cannot write the archive");
    return 0;
}

int tar_writer_finish(TarWriter *writer)
{
    if (writer->stream.tar->write_close(writer->stream.archive) != ARCHIVE_OK || writer->stream.has_failed)
        return stream_fail(&writer->stream, "cannot write the archive");
    return compress(writer, STR(""), ZSTD_e_end);
}

struct TarReader {
    Stream stream;
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer in;
    bool is_in_frame;
    bool is_tar; /* libarchive has recognised it. */
    size_t expanded;
    char block[BUFFER_SIZE], content[BUFFER_SIZE];
};

/* 1 with more of the file in `in`, or 0 at its end. */
static int refill(TarReader *reader)
{
    Stream *stream = &reader->stream;
    ssize_t count = TEMP_FAILURE_RETRY(read(stream->fd, stream->compressed, BUFFER_SIZE));
    if (count < 0)
        return error_errno(stream->run, errno, "read failed");
    reader->in = (ZSTD_inBuffer){.src = stream->compressed, .size = (size_t)count};
    return count > 0;
}

/* How many bytes it has put in `block`; 0 at the end. */
static ssize_t decompress(TarReader *reader)
{
    Run *run = reader->stream.run;
    const LibZstd *zstd = reader->stream.zstd;
    ZSTD_outBuffer out = {.dst = reader->block, .size = BUFFER_SIZE};
    while (out.pos == 0) {
        int has_input = reader->in.pos < reader->in.size ? 1 : refill(reader);
        TRY(has_input);
        if (!has_input && !reader->is_in_frame)
            return reader->expanded ? 0 : error_set(run, NO_POS, "it is empty");
        size_t wanted = zstd->decompressStream(reader->decompressor, &out, &reader->in);
        if (zstd->isError(wanted))
            return error_set(run, NO_POS, "it is %s: %s",
                             reader->expanded ? "damaged" : "damaged, or not compressed with zstd",
                             zstd->getErrorName(wanted));
        reader->is_in_frame = wanted > 0;
        if (!has_input && reader->is_in_frame && out.pos == 0)
            return error_set(run, NO_POS, "it is cut off");
    }
    reader->expanded += out.pos;
    if (reader->expanded > SITE_PACK_SIZE_MAX)
        return error_set(run, NO_POS, "it expands to more than the limit of %zu MiB",
                         SITE_PACK_SIZE_MAX / MIB);
    return (ssize_t)out.pos;
}

static la_ssize_t give_block(UNUSED struct archive *archive, void *context, const void **ret_block)
{
    TarReader *reader = context;
    ssize_t size = reader->stream.has_failed ? -1 : decompress(reader);
    /* libarchive asks for nothing after the blocks that end a tar, but lets one end without them. */
    if (size == 0 && reader->is_tar)
        size = error_set(reader->stream.run, NO_POS, "its tar archive is cut off");
    reader->stream.has_failed = size < 0;
    *ret_block = reader->block;
    return size;
}

static void free_reader(void *context)
{
    TarReader *reader = context;
    reader->stream.tar->read_free(reader->stream.archive);
    reader->stream.zstd->freeDCtx(reader->decompressor);
}

int tar_reader_open(Run *run, int fd, Str known, TarReader **ret_reader)
{
    TarReader *reader = NEW(run, TarReader);
    Stream *stream = &reader->stream;
    TRY(stream_start(run, fd, stream));
    stream->archive = stream->tar->read_new();
    reader->decompressor = stream->zstd->createDCtx();
    run_defer(run, free_reader, reader);
    if (!stream->archive || !reader->decompressor)
        return error_errno(run, ENOMEM, "cannot read an archive");
    stream->zstd->DCtx_refPrefix(reader->decompressor, known.ptr, known.len);
    if (stream->tar->read_support_format_tar(stream->archive) != ARCHIVE_OK ||
        stream->tar->read_open(stream->archive, reader, NULL, give_block, NULL) != ARCHIVE_OK)
        return stream_fail(stream, "it holds no tar archive");
    reader->is_tar = true;
    *ret_reader = reader;
    return 0;
}

/* As `tar -C DIR .` writes them: "./hieradata/". */
static const char *tidy_path(Run *run, const char *text)
{
    Str path = str_from(text);
    while (str_starts_with(path, STR("./")))
        path = str_skip(path, 2);
    while (path.len > 1 && str_ends_with(path, STR("/")))
        path.len--;
    /* What is too long is refused for that, and need not be kept whole. */
    return str_is(path, ".") ? "" : str_c(run, str_slice(path, 0, SITE_PATH_SIZE_MAX + 1));
}

static int describe(TarReader *reader, struct archive_entry *header, TarEntry *ret_entry)
{
    Run *run = reader->stream.run;
    const LibArchive *tar = reader->stream.tar;
    TarEntry found = {.entry = {.path = tidy_path(run, tar->entry_pathname(header))}};
    SiteEntry *entry = &found.entry;
    mode_t mode = tar->entry_mode(header);
    if (tar->entry_hardlink(header)) {
        entry->kind = SITE_FILE;
        found.same_as = tidy_path(run, tar->entry_hardlink(header));
    } else if (S_ISREG(mode)) {
        entry->kind = mode & S_IXUSR ? SITE_PROGRAM : SITE_FILE;
        entry->size = (size_t)tar->entry_size(header);
    } else if (S_ISLNK(mode)) {
        entry->kind = SITE_LINK;
        entry->target =
            str_c(run, str_slice(str_from(tar->entry_symlink(header)), 0, SITE_PATH_SIZE_MAX + 1));
    } else if (S_ISDIR(mode))
        entry->kind = SITE_FOLDER;
    else
        return error_set(run, NO_POS, "'%s' is a pipe, socket or device, which a site cannot hold",
                         entry->path);
    *ret_entry = found;
    return 1;
}

/* The checksum comes after the tar's end. */
static int read_to_end(TarReader *reader)
{
    ssize_t size;
    while ((size = decompress(reader)) > 0)
        continue;
    return (int)size;
}

int tar_read_entry(TarReader *reader, TarEntry *ret_entry)
{
    Stream *stream = &reader->stream;
    for (;;) {
        struct archive_entry *header;
        int result = stream->tar->read_next_header(stream->archive, &header);
        if (result == ARCHIVE_EOF && !stream->has_failed)
            return read_to_end(reader);
        /* It warns of a name that the locale cannot show, and gives the bytes. */
        if (stream->has_failed || (result != ARCHIVE_OK && result != ARCHIVE_WARN))
            return stream_fail(stream, "its tar archive is damaged");
        Str path = str_from(stream->tar->entry_pathname(header));
        if (!site_path_is_left_out(path))
            return describe(reader, header, ret_entry);
    }
}

int tar_read_content(TarReader *reader, Str *ret_chunk)
{
    la_ssize_t size = reader->stream.tar->read_data(reader->stream.archive, reader->content, BUFFER_SIZE);
    if (size < 0 || reader->stream.has_failed)
        return stream_fail(&reader->stream, "its tar archive is damaged");
    *ret_chunk = (Str){reader->content, (size_t)size};
    return size > 0;
}
