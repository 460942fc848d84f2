#pragma once

#include "recorder/redact/secret_text.h"

/** Finds what sed or Perl is told to fill in: s/__API_KEY__/X/, s/^password=.+/password=X/. */
void secret_substitution_scan(const struct scan *scan);
