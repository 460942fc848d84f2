/* Finds secrets by the punctuation around them: assignments, URLs, headers, JSON, YAML and XML. */
#pragma once

#include "recorder/redact/secret_text.h"

void secret_syntax_scan(const struct scan *scan);
