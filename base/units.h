/* Units of time, and times and sizes in words. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/** A short string returned by value, so that it can be a printf argument: units_bytes(n).text. */
struct short_text {
    char text[32];
};

/** Formats a number or a few words of our own. What does not fit is cut. */
struct short_text units_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** "1 job", "3 jobs", "2 processes". */
struct short_text units_count(uint64_t count, const char *noun);

/** "850 us", "12 ms", "3.4 s", "2m 05s", "1h 12m". */
struct short_text units_duration(double ns);

/** "+3.4 s", "-12 ms". */
struct short_text units_signed_duration(double ns);

/** "+14%", "-0.4%", from 0.14 and -0.004. */
struct short_text units_change(double share);

/** "512 B", "3.4 MB"; units are powers of 1000. */
struct short_text units_bytes(uint64_t bytes);
