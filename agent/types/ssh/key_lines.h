/* The lines of OpenSSH's authorized_keys and known_hosts files, as sshd(8) describes them. */
#pragma once

#include "types/text_edit.h"

#define KNOWN_HOSTS_PATH "/etc/ssh/ssh_known_hosts"

/* For a ParamSpec's choices. The short ones are Puppet's. */
#define HOST_KEY_TYPES                                                                                       \
    "ssh-ed25519|ssh-rsa|ssh-dss|ecdsa-sha2-nistp256|ecdsa-sha2-nistp384|ecdsa-sha2-nistp521|"               \
    "sk-ecdsa-sha2-nistp256@openssh.com|sk-ssh-ed25519@openssh.com|ed25519|rsa|dsa|ecdsa-sk|ed25519-sk"
#define USER_KEY_TYPES                                                                                       \
    HOST_KEY_TYPES "|ssh-ed25519-cert-v01@openssh.com|ssh-rsa-cert-v01@openssh.com|"                         \
                   "ssh-dss-cert-v01@openssh.com|ecdsa-sha2-nistp256-cert-v01@openssh.com|"                  \
                   "ecdsa-sha2-nistp384-cert-v01@openssh.com|ecdsa-sha2-nistp521-cert-v01@openssh.com"

/* OpenSSH's name for one of Puppet's short ones. Any other is given back. */
Str key_type_in_full(Str type);
/* Whether it has none of the characters, and no NUL. */
bool key_field_lacks(Run *run, Str text, const char *characters);

typedef struct AuthorizedKey {
    Str options; /* With their commas. */
    Str type, key;
    Str name; /* Its comment. */
} AuthorizedKey;

/* False for a comment, a blank line, or anything else that is no key. */
bool authorized_key_parse(Str line, AuthorizedKey *ret_key);
Str authorized_key_format(Run *run, const AuthorizedKey *key);
/* Whether it is options as sshd reads them: `name` or `name="value"`, with commas between. */
bool authorized_key_is_options(Str text);

typedef struct KnownHost {
    Str name;
    Str aliases; /* With their commas. */
    Str type;
    Str key; /* The rest of the line, as in Puppet. */
} KnownHost;

/* False also for a line with a marker, such as `@revoked`. */
bool known_host_parse(Str line, KnownHost *ret_host);
Str known_host_format(Run *run, const KnownHost *host);

/* For a key that is on `line` of the file, or is to be added if that is zeroed. Fails if it would stand
 * behind a byte order mark, which OpenSSH takes for a part of the line. */
int key_line_check_start(Run *run, const TextEdit *edit, Line line);
