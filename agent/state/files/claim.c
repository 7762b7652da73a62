#include "state/files/claim.h"

#include "base/io.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "sys/accounts.h"
#include "sys/draft/hosts_excerpt.h"
#include "sys/draft/index.h"
#include "sys/draft/ini_excerpt.h"
#include "sys/draft/seen_file.h"
#include "sys/lines.h"
#include "sys/mode.h"
#include "yaml/edit/data_excerpt.h"
#include "yaml/edit/edit.h"
#include "yaml/edit/meaning.h"

#include <sodium.h>

/* As much of a file as is searched for a line or a setting. */
#define SEARCHED_SIZE_MAX (64 * MIB)

/* A setting's selector is these fields, joined by NULs. For a key that is a list, LIST_MARK follows. */
enum { FIELD_SECTION, FIELD_KEY, FIELD_SEPARATOR, FIELD_PREFIX, FIELD_SUFFIX, FIELD_COUNT };
#define LIST_MARK "list"
static const Str field_end = {"", 1};

static Digest digest_of_presence(bool present)
{
    return (Digest){{present}};
}

/* Short and fast: each line of a file is hashed. */
typedef struct LineHash {
    unsigned char bytes[crypto_shorthash_BYTES];
} LineHash;

static LineHash hash_line(Str line)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES];
    LineHash hash;
    crypto_shorthash(hash.bytes, (const unsigned char *)(line.ptr ? line.ptr : ""), line.len, key);
    return hash;
}

void claim_select_line(Run *run, Claim *claim, Str line, bool present)
{
    LineHash digest = hash_line(line);
    claim->aspects = CLAIM_LINE;
    claim->selector = str_copy(run, (Str){(const char *)digest.bytes, sizeof digest.bytes});
    claim->digest = digest_of_presence(present);
}

static void add_hash(Run *run, Str line, StrList *keys)
{
    LineHash digest = hash_line(line);
    vec_push(run, keys, str_copy(run, (Str){(const char *)digest.bytes, sizeof digest.bytes}));
}

static Digest observe_line(Run *run, const Claim *claim, Draft *draft)
{
    static const LineKeys hashes = {.name = "hashes", .of_line = add_hash};
    if (draft_is_busy(draft)) {
        DraftLines found = {0};
        index_find(run, draft, &hashes, claim->selector, &found);
        return digest_of_presence(found.count > 0);
    }
    Str text = utf8_skip_bom(draft_text(draft));
    for (Line line; lines_next(&text, &line);) {
        LineHash digest = hash_line(line.text);
        if (str_equal(claim->selector, (Str){(const char *)digest.bytes, sizeof digest.bytes}))
            return digest_of_presence(true);
    }
    return digest_of_presence(false);
}

static Str text_of(Draft *draft, const Excerpt *excerpt)
{
    return excerpt ? excerpt->text : draft_text(draft);
}

static Digest observe_setting(Run *run, const Claim *claim, Draft *draft)
{
    Str fields[FIELD_COUNT], rest = claim->selector;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        str_cut(rest, field_end, &fields[i], &rest);
    IniSyntax syntax = {.separator = fields[FIELD_SEPARATOR],
                        .section_prefix = fields[FIELD_PREFIX],
                        .section_suffix = fields[FIELD_SUFFIX]};
    Str section = fields[FIELD_SECTION], key = fields[FIELD_KEY];
    const Excerpt *excerpt =
        draft_is_busy(draft) ? ini_excerpt(run, draft, &syntax, section, key, NULL) : NULL;
    StrList values = ini_get(run, &syntax, text_of(draft, excerpt), section, key);
    if (values.count == 0)
        return digest_of_presence(false);
    /* Only the last value of any other key counts, but a stored claim with no mark may be of them all. */
    Digest of_all = digest_of_text(str_join(run, &values, STR("\n")));
    bool is_list = str_is(rest, LIST_MARK) || digest_equal(&of_all, &claim->digest);
    return is_list ? of_all : digest_of_text(values.items[values.count - 1]);
}

void claim_select_setting(Run *run, Claim *claim, const IniSyntax *syntax, Str section, Str key, Str text)
{
    Str fields[FIELD_COUNT] = {section, key, str_trim(syntax->separator), syntax->section_prefix,
                               syntax->section_suffix};
    claim->aspects = CLAIM_SETTING;
    claim->selector = str_join(run, &(StrList){.items = fields, .count = FIELD_COUNT}, field_end);
    if (ini_has_lists(syntax))
        claim->selector = str_concat(run, claim->selector, STR("\0" LIST_MARK));
    claim->digest = observe_setting(run, claim, draft_new(run, text));
}

/* A host's selector is this, and then its name. */
typedef struct HostSelector {
    LineHash line; /* Of the empty line for an entry that is absent. */
    unsigned char family;
} HostSelector;

static const Digest host_overruled = {{2}};

static bool has_hash(Str line, LineHash hash)
{
    return memcmp(hash_line(line).bytes, hash.bytes, sizeof hash.bytes) == 0;
}

static Digest observe_host(Run *run, const Claim *claim, Draft *draft)
{
    HostSelector selector = {0};
    memcpy(&selector, claim->selector.ptr, MIN_OF(sizeof selector, claim->selector.len));
    Str name = str_skip(claim->selector, sizeof selector);
    StrList names = {.items = &name, .count = 1};
    const Excerpt *excerpt = draft_is_busy(draft) ? hosts_excerpt(run, draft, &names, false) : NULL;
    HostsLines lines = hosts_find(run, hosts_text(run, text_of(draft, excerpt)), &names);
    bool is_any = has_hash(STR(""), selector.line);
    const HostsLine *own = NULL;
    FOR_EACH (each, &lines)
        if (!own && hosts_is_entry_of(&each->entry, name, selector.family) &&
            (is_any || has_hash(each->line.text, selector.line)))
            own = each;
    if (!own || is_any)
        return digest_of_presence(own != NULL);
    FOR_EACH (each, &lines)
        if ((each < own || hosts_is_entry_of(&each->entry, name, selector.family)) &&
            hosts_answers_otherwise(run, &each->entry, own->entry.address))
            return host_overruled;
    return digest_of_presence(true);
}

void claim_select_host(Run *run, Claim *claim, Str name, HostsFamily family, Str line)
{
    HostSelector selector = {.line = hash_line(line), .family = (unsigned char)family};
    claim->aspects = CLAIM_HOST;
    claim->selector = str_concat(run, (Str){(const char *)&selector, sizeof selector}, name);
    claim->digest = digest_of_presence(line.len > 0);
}

static const Digest key_unreadable = {{2}};

static Digest digest_of_meaning(Run *run, const Value *value)
{
    return value ? digest_of_text(meaning_canonical(run, *value)) : digest_of_presence(false);
}

static Digest observe_key(Run *run, const Claim *claim, Draft *draft)
{
    DataKey key = data_key_unpack(run, claim->selector);
    Value value;
    const Excerpt *excerpt = draft_is_busy(draft) ? data_excerpt(run, draft, &key, NULL) : NULL;
    int found = data_get(run, &(Source){.path = claim->path}, text_of(draft, excerpt), &key, &value);
    if (found >= 0)
        return digest_of_meaning(run, found ? &value : NULL);
    error_take(run);
    return key_unreadable;
}

void claim_select_key(Run *run, Claim *claim, const DataKey *key, const Value *value)
{
    claim->aspects = CLAIM_KEY;
    claim->selector = data_key_pack(run, key);
    claim->digest = digest_of_meaning(run, value);
}

static Str key_difference(Run *run, const Claim *claim, const Claim *observed)
{
    DataKey key = data_key_unpack(run, claim->selector);
    const char *name = data_key_text(run, &key, key.segments.count);
    if (digest_equal(&observed->digest, &key_unreadable))
        return str_format(run, "setting %s cannot be read as %s", name, data_format_name(key.format));
    return str_format(run, "setting %s changed", name);
}

/* Only one file is kept at a time. */
typedef struct ClaimedFile {
    Run owner;
    const char *path;
    SeenFile seen;
} ClaimedFile;

static void forget_file(void *file)
{
    run_done(&((ClaimedFile *)file)->owner);
    *(ClaimedFile *)file = (ClaimedFile){0};
}

static int read_kept(Run *run, ClaimReader *reader, const char *path, int fd, Draft **ret_draft)
{
    if (!reader->file) {
        reader->file = NEW(run, ClaimedFile);
        run_defer(run, forget_file, reader->file);
    }
    ClaimedFile *file = reader->file;
    if (!file->path || strcmp(file->path, path) != 0) {
        forget_file(file);
        file->path = str_c(&file->owner, str_from(path));
    }
    if (seen_file_read(&file->owner, &file->seen, fd, SEARCHED_SIZE_MAX) < 0)
        return error_errno(run, error_take(&file->owner)->errnum, "cannot read");
    *ret_draft = file->seen.draft;
    return 0;
}

static int observe_content(Run *run, ClaimReader *reader, const FileState *state, int fd, Claim *claim)
{
    Content content = fd >= 0 ? content_of_file(fd) : content_of_text(str_from(state->target));
    if (claim->aspects & CLAIM_CONTENT)
        return content_digest(run, content, &claim->digest);

    AUTO_RUN Run scratch = {0};
    Draft *draft = NULL;
    Str text;
    if (reader && fd >= 0 && state->size <= SEARCHED_SIZE_MAX)
        TRY(read_kept(run, reader, state->path, fd, &draft));
    else if (content_head(&scratch, content, SEARCHED_SIZE_MAX, &text) == 0)
        draft = draft_new(&scratch, text);
    else
        return error_errno(run, scratch.error->errnum, "cannot read");
    claim->digest = claim->aspects & CLAIM_LINE   ? observe_line(&scratch, claim, draft)
                    : claim->aspects & CLAIM_HOST ? observe_host(&scratch, claim, draft)
                    : claim->aspects & CLAIM_KEY  ? observe_key(&scratch, claim, draft)
                                                  : observe_setting(&scratch, claim, draft);
    return 0;
}

void claim_hide_path(Run *run, const Claim *claim)
{
    if (claim->aspects & CLAIM_SECRET_PATH) {
        secrets_add(run, str_from(claim->path));
        secrets_add(run, str_from(claim->real_path));
    }
}

int claim_observe(Run *run, const Claim *claim, Claim *ret_observed)
{
    return claim_observe_with(run, NULL, claim, ret_observed);
}

int claim_observe_with(Run *run, ClaimReader *reader, const Claim *claim, Claim *ret_observed)
{
    Claim observed = *claim;
    FileState state;
    AUTO_CLOSE int fd = -1;
    if (claim->aspects & CLAIM_DIGESTS) {
        TRY(writer_open(run, NULL, claim->path, claim->path_flags, &state, &fd));
        if (observe_content(run, reader, &state, fd, &observed) < 0)
            return error_wrap(run, NO_POS, "cannot check '%s'", claim->path);
    } else {
        TRY(writer_inspect(run, NULL, claim->path, claim->path_flags, &state));
    }
    observed.kind = state.kind;
    observed.meta = state.meta;
    *ret_observed = observed;
    return 0;
}

uint64_t claim_size_to_read(const Claim *claim)
{
    AUTO_RUN Run scratch = {0};
    FileState state;
    bool is_read = (claim->aspects & CLAIM_DIGESTS) &&
                   writer_inspect(&scratch, NULL, claim->path, claim->path_flags, &state) == 0 &&
                   state.kind == FILE_REGULAR;
    return is_read ? state.size : 0;
}

static Str content_difference(Run *run, const Claim *claim, const Claim *observed)
{
    Str section, key, rest;
    Digest absent = digest_of_presence(false);
    if ((claim->aspects & CLAIM_HOST) && digest_equal(&observed->digest, &host_overruled))
        return str_format(run, "another line gives %.*s another address",
                          STR_ARG(str_skip(claim->selector, sizeof(HostSelector))));
    if (claim->aspects & (CLAIM_LINE | CLAIM_HOST))
        return digest_equal(&claim->digest, &absent) ? STR("a line that was removed is back")
                                                     : STR("a managed line is missing");
    if (claim->aspects & CLAIM_KEY)
        return key_difference(run, claim, observed);
    if (claim->aspects & CLAIM_CONTENT)
        return claim->kind == FILE_LINK ? STR("target changed") : STR("content changed");
    str_cut(claim->selector, field_end, &section, &rest);
    str_cut(rest, field_end, &key, &rest);
    return str_format(run, "setting %.*s%s%.*s changed", STR_ARG(section), section.len ? "/" : "",
                      STR_ARG(key));
}

/* Empty if it is of the right kind. */
static Str kind_difference(Run *run, const Claim *claim, FileKind found)
{
    if (claim->selector.len > 0 || found == claim->kind ||
        (found != FILE_ABSENT && !(claim->aspects & CLAIM_KIND)))
        return (Str){0};
    if (found == FILE_ABSENT)
        return claim->aspects & CLAIM_OPTIONAL ? (Str){0} : STR("missing");
    if (claim->kind == FILE_ABSENT)
        return STR("exists, and should be absent");
    return str_format(run, "is a %s, not a %s", file_kind_name(found), file_kind_name(claim->kind));
}

StrList claim_differences(Run *run, const Claim *claim, const Claim *observed)
{
    StrList differences = {0};
    Str kind = kind_difference(run, claim, observed->kind);
    if (kind.len > 0)
        vec_push(run, &differences, kind);
    if (kind.len > 0 || (observed->kind == FILE_ABSENT && claim->selector.len == 0))
        return differences;

    const FileMeta *is = &observed->meta, *should = &claim->meta;
    if ((claim->aspects & CLAIM_DIGESTS) && !digest_equal(&claim->digest, &observed->digest))
        vec_push(run, &differences,
                 observed->kind == FILE_ABSENT ? STR("missing") : content_difference(run, claim, observed));
    if ((claim->aspects & CLAIM_OWNER) && is->uid != should->uid)
        vec_push(run, &differences,
                 str_format(run, "owner is %s, not %s", accounts_user_name(run, is->uid),
                            accounts_user_name(run, should->uid)));
    if ((claim->aspects & CLAIM_GROUP) && is->gid != should->gid)
        vec_push(run, &differences,
                 str_format(run, "group is %s, not %s", accounts_group_name(run, is->gid),
                            accounts_group_name(run, should->gid)));
    if ((claim->aspects & CLAIM_MODE) && is->mode != should->mode)
        vec_push(
            run, &differences,
            str_format(run, "mode is %s, not %s", mode_text(run, is->mode), mode_text(run, should->mode)));
    return differences;
}

bool claim_holds(Run *run, const Claim *claim)
{
    return claim_holds_with(run, NULL, claim);
}

bool claim_holds_with(Run *run, ClaimReader *reader, const Claim *claim)
{
    Claim observed;
    if (claim_observe_with(run, reader, claim, &observed) == 0)
        return claim_differences(run, claim, &observed).count == 0;
    error_take(run);
    return false;
}
