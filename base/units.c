#include "base/units.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

struct short_text units_duration(int64_t ns)
{
    struct short_text out;
    const char *sign = ns < 0 ? "-" : "";
    double seconds = fabs((double)ns) / 1e9;
    long whole = lround(seconds);
    if (ns == 0)
        snprintf(out.text, sizeof out.text, "0 s");
    else if (ns > -1000 && ns < 1000)
        snprintf(out.text, sizeof out.text, "%d ns", (int)ns);
    else if (seconds < 0.9995e-3)
        snprintf(out.text, sizeof out.text, "%s%.0f us", sign, seconds * 1e6);
    else if (seconds < 0.9995)
        snprintf(out.text, sizeof out.text, "%s%.0f ms", sign, seconds * 1e3);
    else if (seconds < 59.95)
        snprintf(out.text, sizeof out.text, "%s%.1f s", sign, seconds);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%s%dm %02ds", sign, (int)whole / 60, (int)whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%s%dh %02dm", sign, (int)(whole / 3600),
                 (int)(whole / 60 % 60));
    return out;
}

struct short_text units_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && value < 99.95, value, units[unit]);
    return out;
}
