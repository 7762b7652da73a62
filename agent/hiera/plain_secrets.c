#include "hiera/plain_secrets.h"
#include "base/io.h"
#include "base/path.h"
#include "hiera/eyaml.h"
#include "hiera/hiera.h"
#include "yaml/yaml.h"

#include <sys/stat.h>

#define FILES_TOLD_MAX 10

/* Modules have such files as manifests/secure_boot.pp. */
static bool is_code(Str path)
{
    static const char *const suffixes[] = {".pp", ".rb", ".erb", ".epp"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (str_ends_with(path, str_from(suffixes[i])))
            return true;
    return false;
}

static bool is_only_tokens(Run *run, Str text)
{
    EyamlToken token;
    int found;
    while ((found = eyaml_next_token(run, &text, &token)) > 0)
        if (str_trim(token.before).len)
            return false;
    if (found < 0)
        error_take(run);
    return found == 0 && str_trim(text).len == 0;
}

/* The first value in it that could be a secret and is not encrypted; or NULL. */
static const YamlNode *find_plain_value(Run *run, const YamlNode *node)
{
    const YamlNode *found = NULL;
    if (node->kind == YAML_KIND_SCALAR)
        return yaml_is_null(node) || node->value.kind == VALUE_BOOLEAN || is_only_tokens(run, node->text)
                   ? NULL
                   : node;
    if (node->kind == YAML_KIND_LIST)
        FOR_EACH (item, &node->items)
            found = found ?: find_plain_value(run, *item);
    if (node->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &node->pairs)
            if (!value_identical(pair->key->value, value_text("lookup_options")))
                found = found ?: find_plain_value(run, pair->value);
    return found;
}

/* What speaks against a `secure_*` file, for people; or NULL. */
static const char *judge_secure_file(Run *run, const char *path, const char *name)
{
    Source source = {.path = name, .secret = true};
    YamlDoubtList doubts = {0};
    const YamlNode *root;
    if (io_read_file(run, path, YAML_SIZE_MAX, &source.text) < 0 ||
        yaml_read(run, &source, &doubts, &root) < 0) {
        error_take(run);
        return text_format(run, "'%s' is not an eyaml file", name);
    }
    const YamlNode *plain = find_plain_value(run, root);
    if (plain)
        return text_format(run, "'%s' has a plain value on line %u", name, plain->pos.line);
    /* A repeated key or a second document has values that are not in the tree. */
    if (doubts.count)
        return text_format(run, "'%s' may hide a plain value on line %u", name, doubts.items[0].pos.line);
    return NULL;
}

static const char *judge(Run *run, const SiteTree *tree, const char *name)
{
    bool is_key = str_ends_with(str_from(name), STR("private_key.pkcs7.pem"));
    if (!is_key && (!hiera_is_secret_file(name) || is_code(str_from(name))))
        return NULL;
    /* A link with such a name counts as what it leads to. */
    const char *path = path_join(run, tree->folder, name);
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    return is_key ? text_format(run, "'%s' is eyaml's private key", name)
                  : judge_secure_file(run, path, name);
}

int plain_secrets_refuse(Run *run, const SiteTree *tree)
{
    StrList found = {0};
    FOR_EACH (entry, &tree->listing) {
        const char *objection = judge(run, tree, entry->path);
        if (objection && found.count < FILES_TOLD_MAX)
            vec_push(run, &found, str_from(objection));
    }
    if (found.count == 0)
        return 0;
    return error_set(run, NO_POS,
                     "the site '%s' holds secrets that are not encrypted: %s; encrypt each value with "
                     "'agent secret', move those that are no secret to another file and keep the private key "
                     "elsewhere, or give --allow-plain-secrets",
                     tree->name, str_join(run, &found, STR(", ")).ptr);
}
