/* agent secret: eyaml's verbs and options. */
#include "base/io.h"
#include "base/path.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/secret/edit.h"
#include "hiera/eyaml_file.h"
#include "sys/writer.h"
#include "wire/key.h"
#include "yaml/yaml.h"

#include <stdlib.h>
#include <unistd.h>

static const Option key_options[] = {
    {"pkcs7-private-key", .value = "FILE",
     .help = "The private key; ./keys/private_key.pkcs7.pem by default."},
    {"pkcs7-public-key", .value = "FILE", .help = "The public key; ./keys/public_key.pkcs7.pem by default."},
    {"pkcs7-private-key-env-var", .value = "NAME", .help = "Take the private key from this variable."},
    {"pkcs7-public-key-env-var", .value = "NAME", .help = "Take the public key from this variable."},
    {0},
};

static const Option verb_options[] = {
    {"pkcs7-keysize", .value = "BITS", .help = "createkeys: the key's size; 2048 by default."},
    {"string", 's', .value = "TEXT", .help = "encrypt, decrypt: take this text. Other users can see it."},
    {"file", 'f', .value = "FILE", .help = "encrypt, decrypt: take this file's content."},
    {"stdin", .help = "encrypt, decrypt: take standard input. This is the default."},
    {"eyaml", 'e', .value = "FILE",
     .help = "encrypt, decrypt: print this file with DEC:: marks sealed, or made."},
    {"password", 'p', .help = "encrypt: ask at the terminal, and show nothing that is typed."},
    {"label", 'l', .value = "KEY", .help = "encrypt: print the value under this key."},
    {"output", 'o', .value = "FORM",
     .help = "encrypt: string, block, or examples, which is both and the default."},
    {"no-decrypt", 'd', .help = "edit: leave the values encrypted, and need no private key."},
    {"no-preamble", .help = "edit: put no help above the text."},
    {0},
};

/* eyaml's own files of settings, of which the later win; then the command line. */
static int read_key_options(Run *run, const Args *args, const Hash **ret_options)
{
    const char *home = getenv("HOME");
    const char *files[] = {"/etc/eyaml/config.yaml", home ? path_join(run, home, ".eyaml/config.yaml") : NULL,
                           ".eyaml/config.yaml", getenv("EYAML_CONFIG")};
    Hash *options = NEW(run, Hash);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const YamlNode *root = NULL;
        if (files[i] && io_exists(files[i]))
            TRY(yaml_read_file(run, &(YamlFile){.path = files[i]}, &root));
        if (!root || yaml_is_null(root))
            continue;
        TRY(yaml_expect(run, root, YAML_KIND_MAP, "eyaml's settings"));
        FOR_EACH (setting, root->value.hash)
            hash_set(run, options, setting->key, setting->value);
    }
    for (const Option *option = key_options; option->name; option++) {
        Str name = str_replace(run, str_from(option->name), STR("-"), STR("_"));
        if (args_text(args, option->name))
            hash_set(run, options, value_string(name), value_text(args_text(args, option->name)));
    }
    *ret_options = options;
    return 0;
}

static int put_key(Run *run, Writer *writer, const char *path, Str pem, mode_t mode)
{
    NewFile file = {.content = content_of_text(pem),
                    .meta = {META_KEEP, META_KEEP, mode},
                    .basis = &(Basis){.exists = false}};
    const char *folder = str_c(run, path_parent(str_from(path)));
    if (!io_is_directory(folder))
        TRY(io_make_directories(run, folder, NEW_DIRECTORY_MODE));
    TRY(writer_put_file(run, writer, path_absolute(run, path), &file));
    return writer_commit(run, writer);
}

static int create_keys(Run *run, const Args *args, EyamlKeys *keys)
{
    const char *private_path, *public_path;
    const Value *size = hash_get_text(keys->options, "pkcs7_keysize");
    int64_t bits = size && size->kind == VALUE_INTEGER ? size->integer : PKCS7_KEY_BITS_MIN;
    if (!args_integer(run, args, "pkcs7-keysize", PKCS7_KEY_BITS_MIN, PKCS7_KEY_BITS_MAX, &bits))
        return EXIT_USAGE;
    if (bits < PKCS7_KEY_BITS_MIN || bits > PKCS7_KEY_BITS_MAX)
        return error_set(run, NO_POS, "pkcs7_keysize must be from %d to %d", PKCS7_KEY_BITS_MIN,
                         PKCS7_KEY_BITS_MAX);
    TRY(eyaml_key_path(run, keys->options, "private", &private_path));
    TRY(eyaml_key_path(run, keys->options, "public", &public_path));
    if (strcmp(path_absolute(run, private_path), path_absolute(run, public_path)) == 0)
        return args_refuse(run, args, "the private and the public key need a file each");
    TRY(key_check_absent(run, private_path));
    TRY(key_check_absent(run, public_path));

    Str private_pem, public_pem;
    Writer *writer = writer_new(run, NULL);
    TRY(pkcs7_make_keys(run, (int)bits, &private_pem, &public_pem));
    TRY(put_key(run, writer, private_path, private_pem, 0600));
    if (put_key(run, writer, public_path, public_pem, NEW_FILE_MODE) < 0) {
        /* Nothing is encrypted for it yet, and it would stand in the way of another try. */
        unlink(private_path);
        return -1;
    }
    return cli_print(run,
                     "Private: %s (it decrypts: keep it out of version control)\n"
                     "Public:  %s (it only encrypts)\n",
                     private_path, public_path);
}

static int ask_password(Run *run, Str *ret_text)
{
    const char *typed = getpass("Enter password: ");
    if (!typed || !*typed)
        return error_set(run, NO_POS, "no password was given");
    *ret_text = str_copy(run, str_from(typed));
    return 0;
}

/* An exit status, or -1. */
static int read_input(Run *run, const Args *args, Source **ret_source)
{
    static const char *const sources[] = {"string", "file", "stdin", "eyaml", "password"};
    size_t count = args->operands.count - 1;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        count += args_flag(args, sources[i]);
    if (count > 1)
        return args_refuse(run, args, "give only one of --string, --file, --stdin, --eyaml and --password");

    Source *source = NEW(run, Source);
    const char *path = args->operands.count > 1 ? args->operands.items[1]
                                                : args_text(args, "file") ?: args_text(args, "eyaml");
    *source =
        (Source){.path = path ?: "the input", .text = str_from(args_text(args, "string")), .secret = true};
    if (path)
        TRY(io_read_file(run, path, YAML_SIZE_MAX, &source->text));
    else if (args_flag(args, "password"))
        TRY(ask_password(run, &source->text));
    else if (!args_flag(args, "string") && io_read_all(run, STDIN_FILENO, YAML_SIZE_MAX, &source->text) < 0)
        return error_wrap(run, NO_POS, "cannot read standard input");
    *ret_source = source;
    return EXIT_OK;
}

static int print_line(Run *run, Str text)
{
    if (io_write_all(run, STDOUT_FILENO,
                     str_ends_with(text, STR("\n")) ? text : str_concat(run, text, STR("\n"))) < 0)
        return error_wrap(run, NO_POS, "cannot print the result");
    return 0;
}

static int print_token(Run *run, Str token, Str form, const char *label)
{
    const char *block = eyaml_fold(run, token, STR("\n  ")).ptr;
    if (str_is(form, "examples"))
        return cli_print(run, "%s: %s\n\nOR\n\n%s: >\n  %s\n", label ?: "string", token.ptr, label ?: "block",
                         block);
    if (str_is(form, "block"))
        return label ? cli_print(run, "%s: >\n  %s\n", label, block) : cli_print(run, "  %s\n", block);
    return label ? cli_print(run, "%s: %s\n", label, token.ptr) : print_line(run, token);
}

static int encrypt_input(Run *run, const Args *args, EyamlKeys *keys)
{
    Str form = str_from(args_text(args, "output") ?: "examples"), text;
    if (!str_is(form, "string") && !str_is(form, "block") && !str_is(form, "examples"))
        return args_refuse(run, args, "--output takes string, block or examples");
    Source *source;
    int status = read_input(run, args, &source);
    if (status != EXIT_OK)
        return status;
    if (args_flag(args, "eyaml")) {
        TRY(eyaml_file_seal(run, keys, source, &(EyamlOriginals){0}, &text));
        return print_line(run, text);
    }
    TRY(eyaml_encrypt(run, keys, source->text, &text));
    return print_token(run, text, form, args_text(args, "label"));
}

static int decrypt_input(Run *run, const Args *args, EyamlKeys *keys)
{
    Source *source;
    Str text;
    int status = read_input(run, args, &source);
    if (status != EXIT_OK)
        return status;
    if (args_flag(args, "eyaml")) {
        TRY(eyaml_file_mark(run, keys, source, NULL, &text));
        return print_line(run, text);
    }
    TRY(eyaml_file_reveal(run, keys, source, &text));
    if (keys->decrypted.count == 0)
        return error_set(run, (SourcePos){source},
                         "there is no encrypted value, ENC[" EYAML_METHOD ",...], in it");
    /* The line end after a lone token is not the value's. */
    Str lone = str_trim(source->text);
    EyamlToken token;
    if (eyaml_next_token(run, &lone, &token) > 0 && token.before.len == 0 && lone.len == 0)
        TRY(eyaml_decrypt(run, keys, &token, &text));
    return print_line(run, text);
}

static int edit_file(Run *run, const Args *args, EyamlKeys *keys)
{
    EditOptions options = {.decrypts = !args_flag(args, "no-decrypt"),
                           .explains = !args_flag(args, "no-preamble")};
    return secret_edit(run, keys, args->operands.items[1], options);
}

static int recrypt_file(Run *run, const Args *args, EyamlKeys *keys)
{
    return secret_recrypt(run, keys, args->operands.items[1]);
}

typedef struct Verb {
    const char *name;
    const char *options; /* Those of verb_options that it takes, each between spaces. */
    size_t files_min, files_max;
    int (*main)(Run *run, const Args *args, EyamlKeys *keys);
} Verb;

static const Verb verbs[] = {
    {"createkeys", " pkcs7-keysize ", 0, 0, create_keys},
    {"encrypt", " string file stdin eyaml password label output ", 0, 0, encrypt_input},
    {"decrypt", " string file stdin eyaml ", 0, 1, decrypt_input},
    {"edit", " no-decrypt no-preamble ", 1, 1, edit_file},
    {"recrypt", "", 1, 1, recrypt_file},
};

static int run_verb(Run *run, const Args *args, const Verb *verb)
{
    for (const Option *option = verb_options; option->name; option++)
        if (args_flag(args, option->name) && !strstr(verb->options, text_format(run, " %s ", option->name)))
            return args_refuse(run, args, "'%s' does not take --%s", verb->name, option->name);
    if (args->operands.count - 1 < verb->files_min)
        return args_refuse(run, args, "'%s' needs a file", verb->name);
    if (args->operands.count - 1 > verb->files_max)
        return args_refuse(run, args, "'%s' takes only options", verb->name);
    EyamlKeys *keys = NEW(run, EyamlKeys);
    TRY(read_key_options(run, args, &keys->options));
    return verb->main(run, args, keys);
}

static int secret_main(Run *run, const Args *args)
{
    Suggestion nearest = {.typed = str_from(args->operands.items[0])};
    for (const Verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        if (str_is(nearest.typed, verb->name))
            return run_verb(run, args, verb);
        suggest_consider(&nearest, str_from(verb->name));
    }
    return args_refuse(run, args, "the verb must be createkeys, encrypt, decrypt, edit or recrypt%s",
                       suggest_text(run, &nearest));
}

static const CliCommand secret_command = {
    .name = "secret",
    .synopsis = "createkeys | encrypt | decrypt [FILE] | edit FILE | recrypt FILE",
    .summary = "Make keys for eyaml's encrypted values, and encrypt, decrypt and edit them.",
    .options = {key_options, verb_options},
    .operands_min = 1,
    .operands_max = 2,
    .main = secret_main,
};
REGISTER(commands, secret_command);
