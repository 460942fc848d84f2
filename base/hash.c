#include "base/hash.h"

#include <string.h>

guint hash_text(gconstpointer text)
{
    size_t length = strlen(text);
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        if (length >= 8) /* the last word overlaps the one before */
            memcpy(&word, (const char *)text + MIN(at, length - 8), 8);
        else
            memcpy(&word, text, length);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (guint)hash;
}
