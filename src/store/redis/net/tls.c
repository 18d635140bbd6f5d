#include "store/redis/net/tls.h"

#include "base/error.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

const char *bz_tls_failure(const SSL *session)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    if (session && SSL_get_verify_result(session) != X509_V_OK) {
        return X509_verify_cert_error_string(SSL_get_verify_result(session));
    }
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason given";
}

bizid_status bz_tls_context_new(const bz_address *address, SSL_CTX **context, bizid_error *error)
{
    SSL_CTX *made = *context = SSL_CTX_new(TLS_client_method());
    if (!made) {
        return bz_fail(error, BIZID_FAILED, "cannot set up TLS: %s", bz_tls_failure(NULL));
    }
    SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
    SSL_CTX_set_verify(made, SSL_VERIFY_PEER, NULL);
    /* Left to itself, OpenSSL would ask the terminal for the passphrase of an encrypted key. */
    SSL_CTX_set_default_passwd_cb_userdata(made, "");

    const char *key = address->key ? address->key : address->cert;
    const char *unusable = NULL;
    if (!address->ca) {
        SSL_CTX_set_default_verify_paths(made);
    }
    if (address->ca && !SSL_CTX_load_verify_file(made, address->ca)) {
        unusable = address->ca;
    } else if (address->cert && !SSL_CTX_use_certificate_chain_file(made, address->cert)) {
        unusable = address->cert;
    } else if (key && !SSL_CTX_use_PrivateKey_file(made, key, SSL_FILETYPE_PEM)) {
        unusable = key;
    }
    return unusable ? bz_fail(error, BIZID_INVALID, "cannot use %s for TLS: %s", unusable,
                              bz_tls_failure(NULL))
                    : BIZID_OK;
}

SSL *bz_tls_session_new(SSL_CTX *context, const char *place)
{
    SSL *session = SSL_new(context);
    SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(session);
    g_autofree char *host = NULL;
    if (bz_split_host(place, &host, NULL) && !g_hostname_is_ip_address(host)) {
        SSL_set_tlsext_host_name(session, host);
    }
    return session;
}

bool bz_tls_names(SSL *session, const char *place)
{
    X509 *certificate = SSL_get0_peer_certificate(session);
    g_autofree char *host = NULL;
    if (!certificate || !bz_split_host(place, &host, NULL)) {
        return false;
    }
    return g_hostname_is_ip_address(host)
               ? X509_check_ip_asc(certificate, host, 0) == 1
               : X509_check_host(certificate, host, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS,
                                 NULL) == 1;
}
