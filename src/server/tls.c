#include "server/tls.h"

#include "base/error.h"

#include <glib.h>

static bizid_status read_pem(const char *flag, const char *path, char **pem, bizid_error *error)
{
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, pem, NULL, &failure)) {
        return bz_fail(error, BIZID_INVALID, "%s: %s", flag, failure->message);
    }
    return BIZID_OK;
}

bizid_status bz_tls_load(bz_tls *tls, const char *cert_path, const char *key_path,
                         bizid_error *error)
{
    *tls = (bz_tls){0};
    if (cert_path == NULL && key_path == NULL) {
        return BIZID_OK;
    }
    if (cert_path == NULL || key_path == NULL) {
        return bz_fail(error, BIZID_INVALID, "TLS needs both --tls-cert and --tls-key");
    }
    BZ_TRY(read_pem("--tls-cert", cert_path, &tls->cert_pem, error));
    BZ_TRY(read_pem("--tls-key", key_path, &tls->key_pem, error));
    tls->context = SSL_CTX_new(TLS_server_method());
    if (tls->context == NULL) {
        return bz_fail(error, BIZID_FAILED, "OpenSSL could not start; check its configuration");
    }
    SSL_CTX_set_min_proto_version(tls->context, TLS1_2_VERSION);
    SSL_CTX_set_options(tls->context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(tls->context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                       SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    /* An empty passphrase makes an encrypted key fail, where OpenSSL would ask the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(tls->context, "");
    if (SSL_CTX_use_certificate_chain_file(tls->context, cert_path) != 1) {
        return bz_fail(error, BIZID_INVALID,
                       "--tls-cert %s holds no usable certificate in PEM form", cert_path);
    }
    if (SSL_CTX_use_PrivateKey_file(tls->context, key_path, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls->context) != 1) {
        return bz_fail(error, BIZID_INVALID,
                       "--tls-key %s is not the key of %s, in PEM form and with no passphrase",
                       key_path, cert_path);
    }
    return BIZID_OK;
}

void bz_tls_clear(bz_tls *tls)
{
    SSL_CTX_free(tls->context);
    g_free(tls->cert_pem);
    g_free(tls->key_pem);
}
