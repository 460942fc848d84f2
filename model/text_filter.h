/* What every text of a recording passes through on its way into a file. The redactor is one. */
#pragma once

#include <stdint.h>

enum text_kind {
    TEXT_ARGUMENTS, /* of a command; also labels, variables and messages */
    TEXT_PATH,      /* two that differ still do afterwards */
    TEXT_NAME,      /* in a profile: as a path, but it may quote one that was filtered before */
    TEXT_OWN,       /* made by buildprof, such as its version, and compared by value */
};

struct text_filter {
    /** Returns as many texts to store in place of @texts, for the caller to free; or NULL. */
    char **(*apply)(struct text_filter *filter, const char *const *texts, enum text_kind kind);
    /* Rises when the filter learns what could change its answer for a text that it has passed. */
    uint64_t version;
};
