/* The input is the text of a C++ file. Whatever it is, its outline must be one that can be read. */
#include "recorder/outlines/source_scan.h"
#include "base/arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    struct source_scan *scan = source_scan_new(text ? text : "", true);
    g_assert_cmpuint(scan->includes->len, ==, scan->spellings->len);
    uint32_t index = 0;
    FOR_ROWS (const struct outline_include, include, scan->includes) {
        g_assert_cmpuint(include->tokens_before, <=, scan->tokens);
        g_assert_cmpuint(include->branch_first, <=, index);
        index++;
        g_assert_true(!include->branch_end ||
                      (include->branch_end >= index && include->branch_end <= scan->includes->len));
    }
    source_scan_free(scan);
    return 0;
}
