#include "base/error.h"

#include <errno.h>

bool error_set(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_set_error_literal(error, BUILDPROF_ERROR, 0, text);
    return false;
}

bool error_set_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    FORMAT_ARGUMENTS(context, format);
    return error_set(error, "%s: %s", context, g_strerror(cause));
}

bool error_move(GError **error, GError **fault)
{
    if (!*fault)
        return true;
    g_propagate_error(error, g_steal_pointer(fault));
    return false;
}
