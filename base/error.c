#include "base/error.h"

#include <errno.h>

bool error_set(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(BUILDPROF_ERROR, 0, format, args));
    va_end(args);
    return false;
}

bool error_set_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(error, "%s: %s", context, g_strerror(cause));
}

bool error_move(GError **error, GError **fault)
{
    if (!*fault)
        return true;
    g_propagate_error(error, g_steal_pointer(fault));
    return false;
}
