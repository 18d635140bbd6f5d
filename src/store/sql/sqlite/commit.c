#include "store/sql/sqlite/commit.h"

#include "store/sql/sqlite/create.h"
#include "store/sql/sqlite/journal.h"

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

/* SQLite puts a random number in the header of each journal, for its checksums. */
static uint32_t journal_nonce(bz_sqlite *db)
{
    uint8_t header[BZ_JOURNAL_HEADER_SIZE] = {0};
    sqlite3_file *journal = NULL;
    if (!db->failure) {
        sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
        bz_sqlite_check(db, journal->pMethods->xRead(journal, header, sizeof header, 0));
    }
    return bz_header_number(header, BZ_JOURNAL_NONCE_AT);
}

/* The count of commits is odd in the file for exactly as long as the file is half written. SQLite
 * writes pages in order, and the count is on the first page after the header. So it is made odd and
 * written out ahead of all that has changed, and then made even and written last.
 *
 * Beside the count stands the nonce of the journal that this commit used, for journal.c. Setting
 * the version changes nothing, but begins the journal and puts the header in it. */
void bz_sqlite_commit(bz_sqlite *db)
{
    static const char count_one[] =
        "UPDATE bizid_commits SET count = count + 1, nonce = printf('%08X', ?)";
    G_STATIC_ASSERT(BZ_FORMAT_VERSION == 2);
    bz_sql *sql = &db->sql;
    bz_sqlite_script(db, "PRAGMA user_version = 2");
    int64_t nonce = journal_nonce(db);
    bz_sql_run(sql, count_one, "l", nonce);
    if (!db->failure) {
        bz_sqlite_check(db, sqlite3_db_cacheflush(db->connection));
    }
    bz_sql_run(sql, count_one, "l", nonce);
    bz_sql_run(sql, "COMMIT", "");
    sql->commits += 2;
}
