#include "gateway/http/git.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dw_str input = { (const char *)data, size };
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_strings refs = { 0 };
    if (dw_git_read_refs(input, &arena, &refs) == DW_GIT_INCOMPLETE && refs.count > 0)
        abort();
    return 0;
}
