/*
 * Finds the secrets that a script feeds to a command or a file: through a pipe from echo, a
 * here-string, a here-document or the format of printf.
 */
#pragma once

#include "recorder/redact/secret_text.h"

void secret_input_scan(const struct scan *scan);
