/* An eyaml file as text, so that all but its encrypted values stays as it was written. For editing, each
 * value is marked as eyaml marks it: `DEC(1)::PKCS7[text]!`, where the number tells which token it was.
 * Errors are placed in `source`. */
#pragma once

#include "hiera/eyaml.h"

typedef struct EyamlOriginal {
    Str token, plain;
    Str indentation; /* Of the line where it starts. */
} EyamlOriginal;

typedef VEC(EyamlOriginal) EyamlOriginals;

/* Refuses UTF-16, in which no token or mark would be found. The next four begin with it. */
int eyaml_file_check_text(Run *run, const Source *source);
/* Marks each value. With `originals` the marks have numbers, which count from 1 in that list. A value that no
 * mark can hold stays encrypted, with a warning. */
int eyaml_file_mark(Run *run, EyamlKeys *keys, const Source *source, EyamlOriginals *originals,
                    Str *ret_text);
/* Encrypts each marked value. One that is as in `originals` gets its old token back. */
int eyaml_file_seal(Run *run, EyamlKeys *keys, const Source *source, const EyamlOriginals *originals,
                    Str *ret_text);
/* Each value in place of its token, for reading. */
int eyaml_file_reveal(Run *run, EyamlKeys *keys, const Source *source, Str *ret_text);
/* Each value decrypted with the private key, and encrypted anew with the public one. */
int eyaml_file_recrypt(Run *run, EyamlKeys *keys, const Source *source, Str *ret_text);

/* A token in lines of eyaml's length. `separator` is a line end and the next line's indentation. */
Str eyaml_fold(Run *run, Str token, Str separator);
