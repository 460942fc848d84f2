#include "base/units.h"

#include <inttypes.h>
#include <math.h>

struct short_text units_printf(const char *format, ...)
{
    struct short_text out;
    va_list args;
    va_start(args, format);
    g_vsnprintf(out.text, sizeof out.text, format, args);
    va_end(args);
    return out;
}

struct short_text units_count(uint64_t count, const char *noun)
{
    const char *plural = g_str_has_suffix(noun, "s") ? "es" : "s";
    return units_printf("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}

struct short_text units_duration(double ns)
{
    const char *sign = ns < 0 ? "-" : "";
    double seconds = MIN(fabs(ns), 9e18) / 1e9;
    long whole = lround(seconds);
    if (fabs(ns) < 1)
        return (struct short_text){"0 s"};
    if (ns > -1000 && ns < 1000)
        return units_printf("%d ns", (int)ns);
    if (seconds < 0.9995e-3)
        return units_printf("%s%.0f us", sign, seconds * 1e6);
    if (seconds < 0.9995)
        return units_printf("%s%.0f ms", sign, seconds * 1e3);
    if (seconds < 59.95)
        return units_printf("%s%.1f s", sign, seconds);
    if (whole < 3600)
        return units_printf("%s%ldm %02lds", sign, whole / 60, whole % 60);
    return units_printf("%s%ldh %02ldm", sign, whole / 3600, whole / 60 % 60);
}

struct short_text units_signed_duration(double ns)
{
    return units_printf("%c%s", ns < 0 ? '-' : '+', units_duration(fabs(ns)).text);
}

struct short_text units_change(double share)
{
    double value = MIN(100 * share, 1e9);
    return fabs(value) >= 0.05 ? units_printf("%+.*f%%", fabs(value) < 9.95, value)
                               : units_printf("0%%");
}

struct short_text units_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    return units_printf("%.*f %s", unit && value < 99.95, value, units[unit]);
}
