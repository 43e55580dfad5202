// gateway/tls/trust.h: whom the box trusts, and whom the gateway trusts.
#pragma once

#include <openssl/x509.h>

#include "base/buf.h"
#include "base/error.h"

// Where the roots for upstream servers are. `extra_file` may be NULL.
struct dw_root_paths {
    const char *file, *directory, *extra_file;
    bool file_is_chosen; // The operator named it.
};

// The system's, or those of the operator's SSL_CERT_FILE and SSL_CERT_DIR. Borrows from `environ`.
struct dw_root_paths dw_root_paths_find(const char *extra_file);
// The directory's roots are read one by one, as they are needed.
X509_STORE *dw_roots_load(const struct dw_root_paths *paths, struct dw_error *err);

// Writes the box's trust files. They hold `root`, and the upstream roots if `paths` is given.
DW_MUST_CHECK bool dw_trust_files_make(X509 *root, const struct dw_root_paths *paths,
                                       struct dw_buf *pem, struct dw_buf *java,
                                       struct dw_error *err);
