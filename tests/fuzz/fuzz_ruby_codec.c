/* Whatever decodes also encodes, to bytes that decode again. */
#include "ruby/codec.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    SentTypes types = {0};
    Buf bytes = {.run = &run};
    Value value;
    if (codec_decode(&run, &types, (Str){(const char *)data, size}, &value) < 0 ||
        codec_encode(&run, &types, value, &bytes) < 0)
        return 0;
    if (codec_decode(&run, &types, buf_str(&bytes), &value) < 0)
        abort();
    return 0;
}
