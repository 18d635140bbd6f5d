/* Records as rows. Each driver creates the tables; sqlite/create.c shows their columns. All of
 * these run inside a transaction. */
#ifndef BZ_STORE_SQL_TABLES_H
#define BZ_STORE_SQL_TABLES_H

#include "store/sql/sql.h"

/* Reads the current row of "SELECT * FROM" that kind's table. It lasts as long as the row. */
bz_record bz_sql_read_record(bz_sql *sql, bz_record_kind kind);

/* Finds the counter that has the name of `wanted`, or else begins one like it. False if its period
 * was pruned. */
bool bz_sql_load_counter(bz_sql *sql, const bz_counter *wanted, bz_counter *counter,
                         GStringChunk *strings);

/* `loaded` is the counter as it was before any change. */
void bz_sql_save_counter(bz_sql *sql, const bz_counter *counter, const bz_counter *loaded);

void bz_sql_raise_group(bz_sql *sql, const bz_group *given);

/* The record lasts until the next statement. */
bool bz_sql_find_request(bz_sql *sql, const char *key, bz_request_record *request);
void bz_sql_insert_request(bz_sql *sql, const bz_request_record *request);
void bz_sql_delete_request(bz_sql *sql, const char *key);

void bz_sql_insert_entry(bz_sql *sql, const bz_ledger_entry *entry);

#endif
