/* The one error domain, whose errors differ only in their messages, and how to format those. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BUILDPROF_ERROR g_quark_from_static_string("buildprof")

/** Sets @error from a format and returns false, so that a failing branch is one statement. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** As error_set(), with ": " and the text of the current errno appended. */
bool error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** In a function like printf(), declares @text and formats it. It lasts until the scope ends. */
#define FORMAT_ARGUMENTS(text, format)                      \
    va_list args;                                           \
    va_start(args, format);                                 \
    g_autofree char *text = g_strdup_vprintf(format, args); \
    va_end(args)

/** Moves *@fault, if it is set, to @error. Returns whether all was well. */
bool error_move(GError **error, GError **fault);
