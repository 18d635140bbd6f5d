/* Log lines on standard error, as logfmt: time=… level=… message="…". */
#ifndef BZ_SERVER_TELEMETRY_LOG_H
#define BZ_SERVER_TELEMETRY_LOG_H

#include <bizid/bizid.h>

/* `fields` may be NULL. */
void bz_log(bizid_log_level level, const char *message, const bizid_pair *fields);

/* For bizid_options.log. */
void bz_log_from_library(void *context, bizid_log_level level, const char *message);

#endif
