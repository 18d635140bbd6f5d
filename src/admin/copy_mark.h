/* A halted store looks the same after half a copy as after half a recovery, but lacks counters. So
 * a copy leaves a mark in its target: a counter that no series owns. */
#ifndef BZ_ADMIN_COPY_MARK_H
#define BZ_ADMIN_COPY_MARK_H

#include "client/runtime.h"

typedef enum bz_copy_stage { BZ_NO_COPY, BZ_COPY_BEGUN, BZ_COPY_WHOLE } bz_copy_stage;

bizid_status bz_copy_mark_write(bz_runtime *runtime, bz_copy_stage stage, bizid_error *error);
bizid_status bz_copy_mark_read(bz_runtime *runtime, bz_copy_stage *stage, bizid_error *error);
bool bz_is_copy_mark(const bz_record *record);

#endif
