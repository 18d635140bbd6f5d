#include "store/sql/sql.h"

#include <assert.h>
#include <stdarg.h>

enum { VALUES_MAX = 20 };

bool bz_sql_run(bz_sql *sql, const char *statement, const char *types, ...)
{
    bz_sql_value values[VALUES_MAX];
    size_t count = strlen(types);
    assert(count <= VALUES_MAX);
    va_list arguments;
    va_start(arguments, types);
    for (size_t i = 0; i < count; i++) {
        if (types[i] == 's') {
            values[i] = (bz_sql_value){.is_text = true, .text = va_arg(arguments, const char *)};
        } else if (types[i] == 'n') {
            values[i] = (bz_sql_value){.integer = (int64_t)(va_arg(arguments, uint64_t) - 1)};
        } else if (types[i] == 'l') {
            values[i] = (bz_sql_value){.integer = va_arg(arguments, int64_t)};
        } else {
            values[i] = (bz_sql_value){.integer = va_arg(arguments, int)};
        }
    }
    va_end(arguments);
    sql->column = 0;
    return sql->driver->run(sql, statement, values, count);
}

bool bz_sql_next_row(bz_sql *sql)
{
    sql->column = 0;
    return sql->driver->next_row(sql);
}

int64_t bz_sql_integer(bz_sql *sql)
{
    return sql->driver->integer(sql, sql->column++);
}

uint64_t bz_sql_serial(bz_sql *sql)
{
    int64_t stored = bz_sql_integer(sql);
    sql->damaged |= stored < -1;
    return stored < -1 ? 0 : (uint64_t)stored + 1;
}

const char *bz_sql_optional_text(bz_sql *sql)
{
    return sql->driver->text(sql, sql->column++);
}

const char *bz_sql_text(bz_sql *sql)
{
    const char *text = bz_sql_optional_text(sql);
    sql->damaged |= !text;
    return text ? text : "";
}
