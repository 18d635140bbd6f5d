#include "issue/issuer.h"

const bz_issuer *const bz_issuers[BZ_MODES] = {
    [BZ_ORDERED] = &bz_ordered_issuer, [BZ_BLOCK] = &bz_block_issuer,
    [BZ_GAPLESS] = &bz_ordered_issuer, [BZ_SNOWFLAKE] = &bz_snowflake_issuer,
    [BZ_UUID7] = &bz_uuid7_issuer,
};
