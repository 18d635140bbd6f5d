/* A scrambled serial must hide the count and still never repeat, so it is encrypted with FF1, which
 * maps the strings of so many digits one to one onto themselves. FF1 is a Feistel network: it cuts
 * the digits into two halves, and in each of ten rounds adds to one half a value that AES makes
 * from the other. Subtracting in the reverse order undoes it. The tweak comes from the counter's
 * name, so each counter has its own order. P and Q are the standard's names for AES's inputs. */
#include "format/print/scramble.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/thread.h"

#include <glib.h>
#include <openssl/evp.h>
#include <sched.h>
#include <stdatomic.h>

enum { CIPHERS = 16, BLOCK = 16, ROUNDS = 10 };

/* An OpenSSL context serves one thread at a time, so callers borrow one of several. A flag, unlike
 * a mutex, cannot hang a child that was forked while it was held. */
typedef struct cipher {
    EVP_CIPHER_CTX *context;
    atomic_bool busy;
    char padding[BZ_CACHE_LINE - sizeof(EVP_CIPHER_CTX *) - sizeof(atomic_bool)];
} cipher;

struct bz_scrambler {
    cipher ciphers[CIPHERS];
};

bizid_status bz_scrambler_new(const uint8_t *key, size_t size, bz_scrambler **scrambler,
                              bizid_error *error)
{
    const EVP_CIPHER *aes = size == 16 ? EVP_aes_128_ecb() : EVP_aes_256_ecb();
    *scrambler = g_new0(bz_scrambler, 1);
    for (size_t i = 0; i < CIPHERS; i++) {
        EVP_CIPHER_CTX *context = (*scrambler)->ciphers[i].context = EVP_CIPHER_CTX_new();
        if (!context || !EVP_EncryptInit_ex(context, aes, NULL, key, NULL)) {
            bz_scrambler_free(g_steal_pointer(scrambler));
            return bz_fail(error, BIZID_FAILED,
                           "cannot scramble serials, because OpenSSL offers no AES; check its "
                           "configuration");
        }
    }
    return BIZID_OK;
}

void bz_scrambler_free(bz_scrambler *scrambler)
{
    for (size_t i = 0; scrambler && i < CIPHERS; i++) {
        EVP_CIPHER_CTX_free(scrambler->ciphers[i].context);
    }
    g_free(scrambler);
}

static cipher *borrow_cipher(bz_scrambler *scrambler)
{
    static _Thread_local unsigned favourite;
    for (unsigned tries = 1;; tries++) {
        cipher *candidate = &scrambler->ciphers[favourite];
        if (!atomic_exchange_explicit(&candidate->busy, true, memory_order_acquire)) {
            return candidate;
        }
        favourite = (favourite + 1) % CIPHERS;
        if (tries % CIPHERS == 0) {
            sched_yield();
        }
    }
}

/* A keyed context cannot fail on one whole block. */
static void encrypt_block(const cipher *aes, uint8_t block[BLOCK])
{
    EVP_Cipher(aes->context, block, block, BLOCK);
}

/* What stays the same through the rounds. Halves and tweaks are short enough that the standard's Q
 * is one block. */
typedef struct feistel {
    cipher *aes;
    uint64_t moduli[2];
    size_t half_bytes;
    uint8_t chained[BLOCK]; /* the encrypted P, XORed with the tweak */
} feistel;

static feistel begin_feistel(cipher *aes, const bz_domain *domain)
{
    unsigned left = domain->width / 2;
    feistel state = {
        .aes = aes,
        .moduli = {bz_digits_end(domain->radix, left),
                   bz_digits_end(domain->radix, domain->width - left)},
        .chained = {1, 2, 1, 0, 0, (uint8_t)domain->radix, ROUNDS, (uint8_t)left, 0, 0, 0,
                    (uint8_t)domain->width, 0, 0, 0, (uint8_t)domain->tweak_size},
    };
    state.half_bytes = bz_count_digits(256, state.moduli[1] - 1);
    encrypt_block(aes, state.chained);
    for (size_t i = 0; i < domain->tweak_size; i++) {
        state.chained[i] ^= domain->tweak[i];
    }
    return state;
}

static uint64_t round_value(const feistel *state, unsigned round, uint64_t half)
{
    uint64_t words[2];
    memcpy(words, state->chained, BLOCK);
    words[1] ^= GUINT64_TO_BE((uint64_t)round << (8 * state->half_bytes) | half);
    encrypt_block(state->aes, (uint8_t *)words);

    uint64_t modulus = state->moduli[round % 2];
    uint64_t value = GUINT64_FROM_BE(words[0]) % modulus;
    if (state->half_bytes > 4) {
        /* The standard then takes 12 bytes rather than 8. */
        value = (uint64_t)(((__uint128_t)value << 32 | GUINT64_FROM_BE(words[1]) >> 32) % modulus);
    }
    return value;
}

uint64_t bz_ff1(bz_scrambler *scrambler, const bz_domain *domain, uint64_t value, bool decrypt)
{
    feistel state = begin_feistel(borrow_cipher(scrambler), domain);
    uint64_t halves[2] = {value / state.moduli[1], value % state.moduli[1]};
    for (unsigned step = 0; step < ROUNDS; step++) {
        unsigned round = decrypt ? ROUNDS - 1 - step : step;
        unsigned side = round % 2;
        uint64_t modulus = state.moduli[side];
        uint64_t mask = round_value(&state, round, halves[!side]);
        uint64_t sum = halves[side] + (decrypt ? modulus - mask : mask);
        halves[side] = sum >= modulus ? sum - modulus : sum;
    }
    atomic_store_explicit(&state.aes->busy, false, memory_order_release);
    return halves[0] * state.moduli[1] + halves[1];
}

uint64_t bz_scramble(bz_scrambler *scrambler, const bz_domain *domain, uint64_t serial, bool undo)
{
    uint64_t end = bz_digits_end(domain->radix, domain->width);
    if (serial == 0 || serial >= end) {
        return serial;
    }
    bz_domain wide = *domain;
    wide.width = MAX(domain->width, 2);
    /* FF1 may give 0, or a value past the end. Encrypting again until the value is in range (cycle
     * walking) keeps the mapping one to one. */
    do {
        serial = bz_ff1(scrambler, &wide, serial, undo);
    } while (serial == 0 || serial >= end);
    return serial;
}
