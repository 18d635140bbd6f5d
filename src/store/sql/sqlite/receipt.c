#include "store/sql/sqlite/receipt.h"

#include <sys/stat.h>

/* Where the receipt is kept, and what it begins with while the file stays as it is now. No program
 * can set a file's time of change back. */
static bool locate_receipt(const bz_store *store, char **path, char **prefix)
{
    struct stat file;
    if (stat(store->address, &file) != 0) {
        return false;
    }
    *path = g_strdup_printf("%s/receipts/%jx-%jx", store->options.state_dir, (uintmax_t)file.st_dev,
                            (uintmax_t)file.st_ino);
    *prefix = g_strdup_printf("%jd.%09ld ", (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    return true;
}

void bz_file_save_receipt(const bz_store *store, const char *receipt)
{
    g_autofree char *path = NULL;
    g_autofree char *prefix = NULL;
    if (!locate_receipt(store, &path, &prefix)) {
        return;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *text = g_strconcat(prefix, receipt, NULL);
    if (g_mkdir_with_parents(directory, 0700) != 0 || !g_file_set_contents(path, text, -1, NULL)) {
        bz_store_log(store, BIZID_LOG_WARNING,
                     "cannot write %s, so the same recovery would raise the counters again", path);
    }
}

void bz_file_load_receipt(const bz_store *store, char receipt[BZ_RECEIPT_SIZE])
{
    g_autofree char *path = NULL;
    g_autofree char *prefix = NULL;
    g_autofree char *text = NULL;
    if (locate_receipt(store, &path, &prefix) && g_file_get_contents(path, &text, NULL, NULL) &&
        g_str_has_prefix(text, prefix)) {
        g_strlcpy(receipt, text + strlen(prefix), BZ_RECEIPT_SIZE);
    }
}
