#include "store/sql/sqlite/journal.h"

#include "base/error.h"
#include "store/sql/sqlite/create.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Places in SQLite's file format: in a database's header, and then in a journal's. */
enum { CHANGE_COUNTER_AT = 24, SCHEMA_COOKIE_AT = 40 };
enum { RECORD_COUNT_AT = 8, SECTOR_SIZE_AT = 20, PAGE_SIZE_AT = 24 };

/* The one row of bizid_commits ends the second page, and ends with the nonce, in hex. */
enum { HEADER_PAGE = 1, COMMITS_PAGE = 2, NONCE_SIZE = 8 };

uint32_t bz_header_number(const uint8_t *header, size_t offset)
{
    uint32_t number = 0;
    memcpy(&number, header + offset, sizeof number);
    return GUINT32_FROM_BE(number);
}

/* A page as it was before the commit, or NULL. A record is its number, the page and a checksum. */
static const uint8_t *saved_page(const uint8_t *journal, size_t size, uint32_t number)
{
    size_t record_size = bz_header_number(journal, PAGE_SIZE_AT) + 2 * sizeof(uint32_t);
    size_t at = bz_header_number(journal, SECTOR_SIZE_AT);
    for (uint32_t left = bz_header_number(journal, RECORD_COUNT_AT);
         left > 0 && at + record_size <= size; left--, at += record_size) {
        if (bz_header_number(journal, at) == number) {
            return journal + at + sizeof(uint32_t);
        }
    }
    return NULL;
}

/* The file's last commit must be the journal's own, or the one before it. */
static bool fits_last_commit(const uint8_t *journal, size_t size, int file)
{
    const uint8_t *before = saved_page(journal, size, COMMITS_PAGE);
    off_t page_size = bz_header_number(journal, PAGE_SIZE_AT);
    char last[NONCE_SIZE] = {0};
    char own[NONCE_SIZE + 1];
    snprintf(own, sizeof own, "%08" PRIX32, bz_header_number(journal, BZ_JOURNAL_NONCE_AT));
    return !before || (pread(file, last, NONCE_SIZE, 2 * page_size - NONCE_SIZE) == NONCE_SIZE &&
                       (memcmp(last, own, NONCE_SIZE) == 0 ||
                        memcmp(last, before + page_size - NONCE_SIZE, NONCE_SIZE) == 0));
}

/* A backup has the same last commit as its original, but on other pages. It counts its changes
 * afresh, and has another cookie. */
static bool fits_header(const uint8_t *journal, size_t size, int file)
{
    const uint8_t *before = saved_page(journal, size, HEADER_PAGE);
    uint8_t now[BZ_SQLITE_HEADER_SIZE];
    if (!before || pread(file, now, sizeof now, 0) != sizeof now) {
        return !before;
    }
    uint32_t changes =
        bz_header_number(now, CHANGE_COUNTER_AT) - bz_header_number(before, CHANGE_COUNTER_AT);
    return changes == 1 || (changes == 0 && bz_header_number(now, SCHEMA_COOKIE_AT) ==
                                                bz_header_number(before, SCHEMA_COOKIE_AT));
}

/* A journal that has saved neither page is not ready, or is another program's. SQLite sees to it.
 */
static bool belongs_to(GMappedFile *mapped, int file)
{
    const uint8_t *journal = (const uint8_t *)g_mapped_file_get_contents(mapped);
    size_t size = g_mapped_file_get_length(mapped);
    return size < BZ_JOURNAL_HEADER_SIZE ||
           bz_header_number(journal, PAGE_SIZE_AT) < BZ_SQLITE_HEADER_SIZE ||
           (fits_last_commit(journal, size, file) && fits_header(journal, size, file));
}

static bool has_bytes(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && file.st_size > 0;
}

static bizid_status set_aside(const bz_store *store, const char *stale, bizid_error *error)
{
    g_autofree char *aside = g_strconcat(stale, ".stale", NULL);
    if (rename(stale, aside) != 0) {
        return bz_fail_on_file("move a stale journal away from", store->address, error);
    }
    bz_store_log(store, BIZID_LOG_WARNING,
                 "%s was left by another copy of the store, and is now %s; if you have restored a "
                 "backup, run \"bizid recover\" before issuing",
                 stale, aside);
    return BIZID_OK;
}

bizid_status bz_set_aside_stale_journal(const bz_store *store, const char *path, int file,
                                        bizid_error *error)
{
    g_autofree char *journal = g_strconcat(path, "-journal", NULL);
    if (!has_bytes(journal)) {
        return BIZID_OK;
    }
    if (eaccess(journal, R_OK | W_OK) != 0 && errno == EACCES) {
        return bz_fail(error, BIZID_FAILED,
                       "another user's crash left %s, which this user may not open; do not delete "
                       "it, but give it the store's group, or run \"bizid status\" as its owner",
                       journal);
    }
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(journal, false, NULL);
    if (!mapped) {
        return bz_fail_on_file("read the journal of", store->address, error);
    }
    return belongs_to(mapped, file) ? BIZID_OK : set_aside(store, journal, error);
}

bizid_status bz_set_aside_log(const bz_store *store, const char *path, bizid_error *error)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    return has_bytes(log) ? set_aside(store, log, error) : BIZID_OK;
}
