#include "cli/secret/edit.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/utf8.h"
#include "cli/secret/editor.h"
#include "hiera/eyaml_file.h"
#include "sys/writer.h"
#include "yaml/yaml.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define PREAMBLE                                                                                             \
    "# | Each encrypted value is shown inside a mark that has its number. Change only the text.\n"           \
    "# | To add a value, write DEC::PKCS7[text]! with no number.\n"                                          \
    "# | These three lines are removed when you save.\n"

typedef struct Edit {
    EyamlKeys *keys;
    Source before; /* The file as it was. */
    bool exists;
    Str bom;
    EyamlOriginals originals;
    Str shown; /* What the editor got, without the preamble. */
    const char *folder, *draft;
} Edit;

static int open_file(Run *run, const char *path, Edit *edit)
{
    edit->before.path = path;
    int found = io_read_file_if_exists(run, path, YAML_SIZE_MAX, &edit->before.text);
    TRY(found);
    edit->exists = found;
    return eyaml_file_check_text(run, &edit->before);
}

static int save(Run *run, const Edit *edit, Str text)
{
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_text(text),
                    .meta = FILE_META_KEEP,
                    .basis = &(Basis){.exists = edit->exists, .text = edit->before.text}};
    if (text.len > YAML_SIZE_MAX)
        return error_set(run, NO_POS, "the file would be larger than %zu MiB", YAML_SIZE_MAX / MIB);
    TRY(writer_put_file(run, writer, path_absolute(run, edit->before.path), &file));
    return writer_commit(run, writer);
}

int secret_recrypt(Run *run, EyamlKeys *keys, const char *path)
{
    Edit *edit = NEW(run, Edit);
    Str text;
    TRY(open_file(run, path, edit));
    if (!edit->exists)
        return error_errno(run, ENOENT, "cannot read '%s'", path);
    TRY(eyaml_file_recrypt(run, keys, &edit->before, &text));
    return save(run, edit, text);
}

/* Before any typing: new values must be possible, and readable with the key that reads the old ones. */
static int try_keys(Run *run, EyamlKeys *keys)
{
    Str token;
    TRY(eyaml_encrypt(run, keys, STR(""), &token));
    if (keys->private_key && eyaml_decrypt_text(run, keys, token, &(Str){0}) < 0) {
        error_take(run);
        return error_set(run, NO_POS, "the public key does not belong to the private key %s",
                         keys->private_name);
    }
    return 0;
}

/* Its lines become empty if `keeps_lines`, so that places are those that the editor shows. */
static Str without_preamble(Run *run, Str text, bool keeps_lines)
{
    StrList lines = str_split(run, str_trim(STR(PREAMBLE)), STR("\n"));
    Buf out = {.run = run};
    Str line;
    text = utf8_skip_bom(text);
    for (Str rest = text; str_next_line(&rest, &line) && str_list_has(&lines, line); text = rest)
        buf_add_text(&out, keeps_lines ? "\n" : "");
    buf_add(&out, text);
    return buf_str(&out);
}

static int check_yaml(Run *run, const Edit *edit, Str text)
{
    Source *source = NEW(run, Source);
    const YamlNode *root;
    *source = (Source){.path = edit->before.path, .text = text, .secret = true};
    TRY(yaml_read(run, source, NULL, &root));
    return yaml_is_null(root) ? 0 : yaml_expect(run, root, YAML_KIND_MAP, "a data file");
}

static int save_draft(Run *run, const Edit *edit, Str draft)
{
    Source *source = NEW(run, Source);
    Str text = without_preamble(run, draft, false), sealed;
    if (str_equal(text, edit->shown)) {
        log_notice(run, "Nothing was changed");
        return 0;
    }
    if (str_trim(text).len == 0)
        return error_set(run, NO_POS, "the text is empty; to remove all values, leave a comment in it");

    Str numbered = without_preamble(run, draft, true);
    *source = (Source){.path = edit->before.path, .text = numbered, .secret = true};
    TRY(eyaml_file_seal(run, edit->keys, source, &edit->originals, &sealed));
    sealed = str_skip(sealed, numbered.len - text.len);
    TRY(check_yaml(run, edit, sealed));
    return save(run, edit, str_concat(run, edit->bom, sealed));
}

static bool wants_another_try(Run *run)
{
    char answer[KIB] = "";
    if (!isatty(STDIN_FILENO))
        return false;
    log_error(run, run->error);
    return io_write_all(run, STDERR_FILENO, STR("Edit again? [Y/n] ")) == 0 &&
           read(STDIN_FILENO, answer, sizeof answer) > 0 && strchr("yY\n", answer[0]);
}

/* Adds to the error where the typing has gone, encrypted as a whole. */
static int keep_draft(Run *run, const Edit *edit, Str draft)
{
    const Error *error = error_take(run);
    char *path = (char *)text_format(run, "%s.XXXXXX", edit->folder);
    Str token;
    int result = eyaml_encrypt(run, edit->keys, without_preamble(run, draft, false), &token);
    AUTO_CLOSE int fd = result == 0 ? mkstemp(path) : -1;
    bool is_kept = fd >= 0 && io_write_all(run, fd, str_concat(run, token, STR("\n"))) == 0;
    run->error = error;
    if (is_kept)
        return error_note(run, NO_POS, "What you wrote is kept encrypted. To see it: agent secret decrypt %s",
                          path);
    return error_note(run, NO_POS, "What you wrote could not be kept");
}

static int edit_draft(Run *run, const Edit *edit, Str text)
{
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_text(text), .meta = {META_KEEP, META_KEEP, 0600}};
    TRY(writer_put_file(run, writer, edit->draft, &file));
    TRY(writer_commit(run, writer));
    bool editor_failed;
    do {
        editor_failed = editor_run(run, edit->draft) < 0;
        const Error *error = editor_failed ? error_take(run) : NULL;
        TRY(io_read_file(run, edit->draft, YAML_SIZE_MAX, &text));
        run->error = error;
        if (!editor_failed && save_draft(run, edit, text) == 0)
            return 0;
    } while (!editor_failed && wants_another_try(run));
    Str typed = without_preamble(run, text, false);
    return str_trim(typed).len > 0 && !str_equal(typed, edit->shown) ? keep_draft(run, edit, text) : -1;
}

/* With whatever the editor has put beside the draft. */
static int remove_folder(Run *run, const char *folder)
{
    Writer *writer = writer_new(run, NULL);
    TRY(writer_remove_tree(run, writer, folder));
    return writer_commit(run, writer);
}

int secret_edit(Run *run, EyamlKeys *keys, const char *path, EditOptions options)
{
    Edit *edit = NEW(run, Edit);
    edit->keys = keys;
    TRY(open_file(run, path, edit));
    Str text = edit->exists ? edit->before.text : STR("---\n");
    if (edit->exists && options.decrypts)
        TRY(eyaml_file_mark(run, keys, &edit->before, &edit->originals, &text));
    edit->shown = utf8_skip_bom(text);
    edit->bom = str_slice(text, 0, text.len - edit->shown.len);
    TRY(try_keys(run, keys));

    const char *temporary = path_absolute(run, getenv("TMPDIR") ?: getenv("XDG_RUNTIME_DIR") ?: "/tmp");
    editor_hold_signals();
    edit->folder = mkdtemp((char *)text_format(run, "%s/agent-secret.XXXXXX", temporary));
    if (!edit->folder)
        return error_errno(run, errno, "cannot make a folder in '%s'", temporary);
    edit->draft = path_join(run, edit->folder, "draft.yaml");
    int result =
        edit_draft(run, edit, str_concat(run, options.explains ? STR(PREAMBLE) : STR(""), edit->shown));
    const Error *error = result < 0 ? error_take(run) : NULL;
    if (remove_folder(run, edit->folder) < 0)
        return error_wrap(run, NO_POS, "the decrypted text is still in '%s'", edit->folder);
    run->error = error;
    return error ? error_note(run, NO_POS, "Nothing was saved in '%s'", path) : 0;
}
