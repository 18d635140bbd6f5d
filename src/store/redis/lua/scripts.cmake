# Each script is its files joined in order: Redis has no `require`.
function(bizid_script symbol)
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/\\1.lua")
  bizid_embed(bizid_objects ${symbol} ${ARGN})
endfunction()

bizid_script(bz_reserve_lua prelude quick shard ../../upgrade/redis visits counter reserve)
bizid_script(bz_operate_lua prelude shard ../../upgrade/redis visits counter records catalog
             witness replica_set confirmation check recovery operate)
