#include "gateway/tls/issuer.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "base/hash.h"
#include "config/egress/names.h"

enum { CACHED_LEAVES = 256, DAYS_VALID = 390, COMMON_NAME_MAX = 64 };

struct leaf {
    char *host;
    X509 *certificate;
};

struct dw_issuer {
    EVP_PKEY *root_key, *leaf_key;
    X509 *root;
    struct leaf leaves[CACHED_LEAVES];
};

struct extension {
    int nid;
    const char *value;
};

static bool add_name_part(X509_NAME *name, const char *part, const char *text)
{
    return X509_NAME_add_entry_by_txt(name, part, MBSTRING_ASC, (const uint8_t *)text, -1, -1, 0);
}

static bool describe(X509 *certificate, const char *common_name, EVP_PKEY *key)
{
    uint64_t serial;
    X509_NAME *name = X509_get_subject_name(certificate);
    return RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), DAYS_VALID, 0, NULL) &&
           add_name_part(name, "O", "dwbox") &&
           (strlen(common_name) > COMMON_NAME_MAX || add_name_part(name, "CN", common_name)) &&
           X509_set_pubkey(certificate, key);
}

// Until the issuer has a root, the certificate signs itself. `extensions` ends with a NULL value.
static X509 *issue(const struct dw_issuer *issuer, const char *common_name, EVP_PKEY *key,
                   const struct extension *extensions)
{
    X509 *certificate = X509_new();
    X509 *signer = issuer->root ? issuer->root : certificate;
    bool ok = certificate && key && describe(certificate, common_name, key) &&
              X509_set_issuer_name(certificate, X509_get_subject_name(signer));
    X509V3_CTX context = { 0 };
    X509V3_set_ctx(&context, signer, certificate, NULL, NULL, 0);
    for (; ok && extensions->value; extensions++) {
        X509_EXTENSION *made =
            X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);
        ok = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
    }
    if (ok && X509_sign(certificate, issuer->root_key, EVP_sha256()) > 0)
        return certificate;
    X509_free(certificate);
    return NULL;
}

struct dw_issuer *dw_issuer_new(struct dw_error *err)
{
    static const struct extension extensions[] = {
        { NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
        { NID_key_usage, "critical,keyCertSign,cRLSign" },
        { NID_subject_key_identifier, "hash" },
        { 0, NULL },
    };
    struct dw_issuer *issuer = calloc(1, sizeof *issuer);
    if (issuer) {
        issuer->root_key = EVP_EC_gen("P-256");
        issuer->root = issue(issuer, "dwbox gateway", issuer->root_key, extensions);
    }
    if (issuer && issuer->root)
        return issuer;
    dw_issuer_free(issuer);
    dw_error_set(err, 0, "OpenSSL could not make the run's certificate authority");
    return NULL;
}

void dw_issuer_free(struct dw_issuer *issuer)
{
    if (!issuer)
        return;
    for (size_t i = 0; i < CACHED_LEAVES; i++) {
        free(issuer->leaves[i].host);
        X509_free(issuer->leaves[i].certificate);
    }
    X509_free(issuer->root);
    EVP_PKEY_free(issuer->root_key);
    EVP_PKEY_free(issuer->leaf_key);
    free(issuer);
}

X509 *dw_issuer_root(const struct dw_issuer *issuer)
{
    return issuer->root;
}

static X509 *issue_leaf(struct dw_issuer *issuer, const char *host)
{
    // A canonical host holds no comma, so it cannot add a name of its own.
    char names[DW_HOST_MAX + 64];
    snprintf(names, sizeof names, "%s:%s%s", dw_host_is_address(host) ? "IP" : "DNS", host,
             strcmp(host, DW_HOST_LOCAL) == 0 ? ",IP:127.0.0.1,IP:::1" : "");
    const struct extension extensions[] = {
        { NID_basic_constraints, "critical,CA:FALSE" },
        { NID_key_usage, "critical,digitalSignature" },
        { NID_ext_key_usage, "serverAuth" },
        { NID_subject_key_identifier, "hash" },
        { NID_authority_key_identifier, "keyid:always" },
        { NID_subject_alt_name, names },
        { 0, NULL },
    };
    if (!issuer->leaf_key)
        issuer->leaf_key = EVP_EC_gen("P-256");
    return issue(issuer, host, issuer->leaf_key, extensions);
}

bool dw_issuer_equip(struct dw_issuer *issuer, SSL *tls, const char *host)
{
    struct leaf *leaf = &issuer->leaves[dw_hash(dw_str_of(host), 0) % CACHED_LEAVES];
    if (!leaf->host || !leaf->certificate || strcmp(leaf->host, host) != 0) {
        free(leaf->host);
        X509_free(leaf->certificate);
        *leaf = (struct leaf){ strdup(host), issue_leaf(issuer, host) };
    }
    return leaf->certificate && SSL_use_certificate(tls, leaf->certificate) == 1 &&
           SSL_use_PrivateKey(tls, issuer->leaf_key) == 1;
}
