// Usage: sign SECRET REGION SERVICE SECONDS METHOD PATH QUERY HASH s3|other [NAME VALUE]...
// Prints the canonical request, the string to sign and the signature, each ended by a NUL.
#include <stdio.h>

#include "gateway/aws/sigv4.h"

enum { FIRST_HEADER = 10 };

int main(int argc, char **argv)
{
    if (argc < FIRST_HEADER)
        return 2;
    dw_autoarena struct dw_arena arena = { 0 };
    struct dw_headers headers = { 0 };
    for (int i = FIRST_HEADER; i + 1 < argc; i += 2)
        dw_headers_add(&headers, &arena, argv[i], argv[i + 1]);
    struct dw_sigv4_request request = {
        argv[5], argv[6], argv[7], &headers, argv[8], strcmp(argv[9], "s3") == 0,
    };
    struct dw_signer signer;
    if (!dw_signer_start(&signer, &arena, argv[1], (struct dw_aws_scope){ argv[3], argv[2] },
                         strtol(argv[4], NULL, 10)))
        return 1;
    dw_autobuf struct dw_buf canonical = { 0 };
    dw_autobuf struct dw_buf names = { 0 };
    dw_autobuf struct dw_buf string = { 0 };
    dw_sigv4_canonical(&request, &canonical, &names);
    dw_sigv4_string_to_sign(&signer, dw_buf_str(&canonical), &string);
    if (!dw_signer_sign(&signer, &string))
        return 1;
    printf("%s%c%s%c%s%c", dw_buf_text(&canonical), 0, dw_buf_text(&string), 0, signer.signature,
           0);
    return 0;
}
