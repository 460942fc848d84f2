/* Puts times and sizes into words. */
#pragma once

#include <stdint.h>

/** A short string returned by value, so that it can be a printf argument: text_bytes(n).text. */
struct short_text {
    char text[32];
};

/** "850 us", "12 ms", "3.4 s", "2m 05s", "1h 12m". */
struct short_text text_duration(int64_t ns);

/** "512 B", "3.4 MB"; units are powers of 1000. */
struct short_text text_bytes(uint64_t bytes);
