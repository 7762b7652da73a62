/* `checksum_value`: the checksum that a file's content is expected to have. */
#include "catalog/puppet_conf.h"
#include "types/file/file.h"
#include "types/params.h"
#include "types/preview.h"

const ChecksumKind *file_digest_kind(Run *run, const Host *host)
{
    const ChecksumKind *kind =
        checksum_kind(str_from(puppet_conf_text(run, host->site->conf.values, "digest_algorithm")));
    return kind ?: checksum_kind(STR("sha256"));
}

int expected_checksum(Run *run, const Host *host, const Resource *resource, Checksum *ret_checksum)
{
    if (!param_is_set(resource, "checksum_value")) {
        *ret_checksum = (Checksum){0};
        return 0;
    }
    SourcePos pos = param_pos(resource, "checksum_value");
    const char *name = param_text(run, resource, "checksum", resource->from_yaml ? "sha256" : NULL);
    const ChecksumKind *kind = name ? checksum_kind(str_from(name)) : file_digest_kind(run, host);
    if (!kind)
        return error_unsupported(run, pos, "checksum_value is not supported with checksum => %s", name);
    if (!checksum_parse(run, kind, param_str(run, resource, "checksum_value"), ret_checksum))
        return error_set(
            run, pos,
            "checksum_value must be the %zu hexadecimal digits of a checksum of the kind %s; set "
            "checksum for another kind",
            checksum_kind_digits(kind), checksum_kind_name(kind));
    return 0;
}

int expected_verify(Run *run, Host *host, const Checksum *expected, Content content, const char *path,
                    const char *subject)
{
    Checksum found;
    if (checksum_compute(run, expected->kind, content, &found) < 0)
        return error_wrap(run, NO_POS, "cannot verify %s", subject);
    if (strcmp(found.hex, expected->hex) == 0)
        return 0;
    if (preview_hidden_parts(run, host, path) & HIDDEN_CHECKSUM)
        return error_set(run, NO_POS, "%s does not match checksum_value", subject);
    return error_set(run, NO_POS, "%s does not match checksum_value: its %s checksum is %s, not %s", subject,
                     checksum_kind_name(found.kind), found.hex, expected->hex);
}
