/* Finds the secrets that a site would carry unencrypted to every host. */
#pragma once

#include "site/tree.h"

/* Fails, naming the files and --allow-plain-secrets, if the site has a `secure_*` file with a value that is
 * not encrypted, or eyaml's private key. */
int plain_secrets_refuse(Run *run, const SiteTree *tree);
