#include <bizid/bizid.h>
#include <glib.h>

const char *bizid_version(void)
{
    return BIZID_VERSION;
}

void bizid_free(void *result)
{
    g_free(result);
}

bizid_options bizid_default_options(void)
{
    return (bizid_options){
        .timeout_ms = 5000, .retries = 8, .retry_interval_ms = 100, .cached_counters = 262144};
}

char *bizid_default_state_dir(void)
{
    return g_build_filename(g_get_user_state_dir(), "bizid", NULL);
}
