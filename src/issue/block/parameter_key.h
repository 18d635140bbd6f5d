/* Parameters exactly as a caller spells them, hashed and compared a word at a time. A stored
 * key is each name and value as a length byte and the text; then a zero. */
#ifndef BZ_ISSUE_BLOCK_PARAMETER_KEY_H
#define BZ_ISSUE_BLOCK_PARAMETER_KEY_H

#include "format/template/characters.h"

#include <bizid/bizid.h>
#include <string.h>

#define BZ_HASH_FACTOR UINT64_C(0x9E3779B97F4A7C15)

/* SIZE_MAX if it cannot be stored. */
size_t bz_parameter_key_size(const bizid_pair *params);
void bz_parameter_key_write(const bizid_pair *params, char *key);

/* Returns what follows the spelled text, or NULL. Texts are too short to be worth a call. */
static inline const char *bz_parameter_key_pass(const char *key, const char *text)
{
    size_t length = (uint8_t)*key++;
    for (size_t i = 0; i < length; i++) {
        if (key[i] != text[i]) {
            return NULL;
        }
    }
    return text[length] ? NULL : key + length;
}

static inline bool bz_parameter_key_matches(const char *key, const bizid_pair *params)
{
    for (; params && params->name; params++) {
        key = *key && params->value ? bz_parameter_key_pass(key, params->name) : NULL;
        key = key ? bz_parameter_key_pass(key, params->value) : NULL;
        if (!key) {
            return false;
        }
    }
    return !*key;
}

/* Up to 8 bytes as one word, reading nothing beyond them. */
static inline uint64_t bz_short_word(const char *text, size_t size)
{
    if (size >= 4) {
        uint32_t head = 0;
        uint32_t tail = 0;
        memcpy(&head, text, 4);
        memcpy(&tail, text + size - 4, 4);
        return (uint64_t)head << 32 | tail;
    }
    const uint8_t *bytes = (const uint8_t *)text;
    return size ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1] : 0;
}

/* Blind to ASCII case. */
static inline uint64_t bz_hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ (word | UINT64_C(0x2020202020202020))) * BZ_HASH_FACTOR;
    return hash ^ hash >> 32;
}

static inline uint64_t bz_hash_pair(const char *name, const char *value, size_t size)
{
    uint64_t hash = (((uint8_t)*name | 0x20U) + (size << 8)) * BZ_HASH_FACTOR;
    for (uint64_t word = 0; size > 8; value += 8, size -= 8) {
        memcpy(&word, value, 8);
        hash = bz_hash_word(hash, word);
    }
    return bz_hash_word(hash, bz_short_word(value, size));
}

/* Blind to order and ASCII case, so that all keys of a counter meet in one bucket. Spaces
 * round a value count, unless `trim` removes them. */
static inline uint32_t bz_params_hash(const void *seed, const bizid_pair *params, bool trim)
{
    uint64_t sum = (uintptr_t)seed;
    for (; params && params->name && params->value; params++) {
        bz_slice value =
            trim ? bz_trim(params->value) : (bz_slice){params->value, strlen(params->value)};
        sum += bz_hash_pair(params->name, value.text, value.size);
    }
    return (uint32_t)(sum * BZ_HASH_FACTOR >> 32);
}

#endif
