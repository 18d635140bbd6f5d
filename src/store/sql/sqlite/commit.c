#include "store/sql/sqlite/commit.h"

#include "base/error.h"
#include "store/sql/sqlite/create.h"

#include <stdio.h>
#include <sys/stat.h>

enum { CHANGE_COUNTER_AT = 24, SCHEMA_COOKIE_AT = 40 };

/* EXTRA also syncs the journal's deletion, which is the commit. A spill would write pages ahead of
 * the count of commits, so it is put out of reach: turning it off would turn off flushing too. */
void bz_sqlite_configure(bz_sqlite *db)
{
    bz_sqlite_script(db, "PRAGMA synchronous = EXTRA; PRAGMA cache_size = -4096;"
                         "PRAGMA cache_spill = 2147483647");
}

void bz_sqlite_begin(bz_sqlite *db)
{
    bz_sql *sql = &db->sql;
    bz_sql_run(sql, "BEGIN", "");
    sql->commits = bz_sql_run(sql, "SELECT count FROM bizid_commits", "") ? bz_sql_integer(sql) : 1;
    sql->damaged |= sql->commits % 2 != 0;
}

/* The count of commits is odd in the file for exactly as long as the file is half written. SQLite
 * writes pages in order, and the count is on the first page after the header. So it is made odd and
 * written out ahead of all that has changed, and then made even and written last.
 *
 * Setting the version changes nothing, but puts the header in the journal from the start, where
 * is_journal_of() looks for it. */
void bz_sqlite_commit(bz_sqlite *db)
{
    static const char count_one[] = "UPDATE bizid_commits SET count = count + 1";
    G_STATIC_ASSERT(BZ_FORMAT_VERSION == 2);
    bz_sql *sql = &db->sql;
    bz_sql_run(sql, count_one, "");
    bz_sqlite_script(db, "PRAGMA user_version = 2");
    if (!db->failure) {
        bz_sqlite_check(db, sqlite3_db_cacheflush(db->connection));
    }
    bz_sql_run(sql, count_one, "");
    bz_sql_run(sql, "COMMIT", "");
    sql->commits += 2;
}

uint32_t bz_header_number(const uint8_t *header, size_t offset)
{
    uint32_t number = 0;
    memcpy(&number, header + offset, sizeof number);
    return GUINT32_FROM_BE(number);
}

/* The journal has the header as it was before the commit. The file has that one still, or the next.
 * A journal with no header in it is not ready, or is another program's, and is left to SQLite. */
static bool is_journal_of(const char *journal, const uint8_t *header)
{
    static const char first_page[] = "\0\0\0\1SQLite format 3"; /* its number, and how it begins */
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(journal, false, NULL);
    size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    if (size <= BZ_SQLITE_HEADER_SIZE) {
        return true;
    }
    const uint8_t *found = memmem(g_mapped_file_get_contents(mapped), size - BZ_SQLITE_HEADER_SIZE,
                                  first_page, sizeof first_page);
    if (!found) {
        return true;
    }
    const uint8_t *before = found + sizeof(uint32_t);
    uint32_t commits =
        bz_header_number(header, CHANGE_COUNTER_AT) - bz_header_number(before, CHANGE_COUNTER_AT);
    /* A backup counts its changes afresh, and has a cookie of its own. */
    return commits == 1 || (commits == 0 && bz_header_number(header, SCHEMA_COOKIE_AT) ==
                                                bz_header_number(before, SCHEMA_COOKIE_AT));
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

bizid_status bz_set_aside_stale_journals(const bz_store *store, const char *path,
                                         const uint8_t *header, bizid_error *error)
{
    g_autofree char *journal = g_strconcat(path, "-journal", NULL);
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    BZ_TRY(has_bytes(log) ? set_aside(store, log, error) : BIZID_OK);
    return has_bytes(journal) && !is_journal_of(journal, header) ? set_aside(store, journal, error)
                                                                 : BIZID_OK;
}
