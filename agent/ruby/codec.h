/* Values as bytes, for the Ruby helper; helper/agent/wire.rb is the other side. Each value starts with a tag:
 *
 *   u d t f   undef, default, true, false
 *   i m n T   an integer, a timestamp, a timespan, the number of a data type: 8 bytes
 *   r         a float: 8 bytes
 *   s b x     a string, binary data, a regular expression: a length of 4 bytes, then those bytes
 *   v w l     a SemVer, a SemVerRange, a URI: the same, of its text
 *   B         from Ruby only, a string that has no encoding: the same
 *   a h       an array, a hash: a count of 4 bytes, then the items, or each key and its value
 *   F         to Ruby only, a hash of facts from which some may be missing: the same
 *   S         Sensitive, then its value
 *   R A       a reference, one that has been an attribute: its type and title
 *   D E       Deferred, Error: the hash of its attributes
 *   L         Puppet::LookupContext: the same
 *
 * Numbers are little-endian. */
#pragma once

#include "base/buf.h"
#include "lang/value.h"

/* The data types that were sent. Ruby knows one by its position here. */
typedef VEC(const DataType *) SentTypes;

int codec_encode(Run *run, SentTypes *types, Value value, Buf *out);
/* `bytes` must hold exactly one value, whose strings are copied. */
int codec_decode(Run *run, const SentTypes *types, Str bytes, Value *ret_value);
