/* Records as lua/records.lua takes and gives them. Each has a `field`: a letter for its kind, which
 * lua/shard.lua lists, and then its name. */
#ifndef BZ_STORE_REDIS_RECORD_JSON_H
#define BZ_STORE_REDIS_RECORD_JSON_H

#include "store/store.h"

/* A counter, group, request record or entry of that shard. Its strings are borrowed from `json`, or
 * in `strings`. A head start is given as a floor of its group, for its day. */
bz_record bz_record_from_json(const json_t *json, unsigned shard, GStringChunk *strings);

/* Reads a head start too, as the counter that it is a model for. */
bz_counter bz_counter_from_json(const json_t *json, GStringChunk *strings);

/* What is needed to find the counter, or else begin it. */
json_t *bz_counter_address(const bz_counter *counter);

/* All that a rule may change. */
json_t *bz_counter_to_json(const bz_counter *counter);

json_t *bz_group_to_json(const bz_group *group);

#endif
