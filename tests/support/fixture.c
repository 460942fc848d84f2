#include "tests/support/fixture.h"

#include <glib.h>

char *fixture_path(const char *name)
{
    const char *source = g_getenv("BUILDPROF_SOURCE");
    return g_build_filename(source ? source : ".", "tests", "fixtures", name, NULL);
}
