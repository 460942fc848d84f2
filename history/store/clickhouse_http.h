/* Sends statements to ClickHouse's HTTP interface, through curl. Rows go both ways as RowBinary. */
#pragma once

#include "history/store/rows.h"

#include <stdbool.h>

/** Fails if @url holds a login, which belongs in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD. */
bool clickhouse_check_url(const char *url, GError **error);

struct clickhouse_request {
    const char *sql;
    const GByteArray *data; /* the rows of an INSERT, or of the table `wanted`; or NULL */
    const char *wanted;     /* the columns of that table, as "id String"; NULL for an INSERT */
    struct rows *answer;    /* gains the rows of a SELECT; else NULL */
};

bool clickhouse_send(const char *url, struct clickhouse_request request, GError **error);

/** Appends one value of @type to @data. */
void clickhouse_encode(GByteArray *data, char type, const struct value *value);

/** Appends the length that precedes the values of an array. */
void clickhouse_encode_length(GByteArray *data, size_t length);
