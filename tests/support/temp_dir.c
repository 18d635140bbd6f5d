#include "support/temp_dir.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

char *temp_dir_new(void)
{
    g_autoptr(GError) error = NULL;
    char *path = g_dir_make_tmp("bizid-test-XXXXXX", &error);
    if (!path) {
        g_error("%s", error->message);
    }
    return path;
}

static int remove_one(const char *path, G_GNUC_UNUSED const struct stat *status,
                      G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

void temp_dir_free(char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    g_free(path);
}
