/* A hash that must never change: it places counters in Redis, and keys the scrambling of serials.
 */
#ifndef BZ_BASE_HASH_H
#define BZ_BASE_HASH_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t bz_hash_mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 32;
}

static inline uint64_t bz_hash_text(const char *text, size_t length)
{
    uint64_t state = bz_hash_mix(0, length);
    uint64_t word = 0;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        state = bz_hash_mix(state, GUINT64_FROM_LE(word));
    }
    for (word = 0; length > 0; length--) {
        word = word << 8 | (unsigned char)text[length - 1];
    }
    return bz_hash_mix(bz_hash_mix(state, word), 0);
}

#endif
