#include "render/csv.h"

#include <glib.h>
#include <inttypes.h>

void csv_begin_row(const struct csv *csv)
{
    fputs(csv->key, csv->out);
}

void csv_end_row(const struct csv *csv)
{
    putc_unlocked('\n', csv->out);
}

void csv_text(const struct csv *csv, const char *raw)
{
    putc_unlocked(',', csv->out);
    if (!raw)
        return;
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    fputs(*text && strchr("=+-@\t", *text) ? "\"'" : "\"", csv->out);
    for (const char *at = text; *at; at++) {
        gunichar c = (*at & 0xc0) == 0x80 ? ' ' : g_utf8_get_char(at);
        if (c == '"')
            putc_unlocked('"', csv->out);
        if (g_unichar_iscntrl(c) && c != '\n' && c != '\t') {
            fprintf(csv->out, "\\x%02x", c);
            at = g_utf8_next_char(at) - 1;
        } else {
            putc_unlocked(*at, csv->out);
        }
    }
    putc_unlocked('"', csv->out);
}

void csv_int(const struct csv *csv, int64_t value)
{
    fprintf(csv->out, ",%" PRId64, value);
}

void csv_uint(const struct csv *csv, uint64_t value)
{
    fprintf(csv->out, ",%" PRIu64, value);
}

void csv_int_or_null(const struct csv *csv, bool known, int64_t value)
{
    if (known)
        csv_int(csv, value);
    else
        csv_text(csv, NULL);
}
