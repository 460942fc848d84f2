/* Writes the answer of `simulate`. */
#pragma once

#include "cli/simulate/what_if.h"
#include "render/document.h"

void what_if_write_document(const struct what_if *what_if, FILE *out, enum render_format format);
void what_if_write_json(const struct what_if *what_if, FILE *out);
