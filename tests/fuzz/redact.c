/* The input is a command, with NUL between arguments. No form of it may let a known secret by. */
#include "recorder/redact/redact.h"

#include <stdint.h>

#define KNOWN "known+value"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < size;) {
        char *argument =
            g_strndup((const char *)data + at, strnlen((const char *)data + at, size - at));
        at += strlen(argument) + 1;
        g_ptr_array_add(argv, argument);
    }
    g_ptr_array_add(argv, NULL);

    g_autoptr(redactor) known = redactor_new((char *[]){"TOKEN=" KNOWN, NULL}, NULL, NULL);
    g_auto(GStrv) changed = redactor_apply(known, (const char *const *)argv->pdata, TEXT_ARGUMENTS);
    for (char **argument = changed ? changed : (char **)argv->pdata; *argument; argument++)
        g_assert_null(strstr(*argument, KNOWN));
    return 0;
}
