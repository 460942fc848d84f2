/*
 * Finds the parts of a name that change from run to run: hashes, and the random part of the names
 * of temporary files. What a false match costs differs by use, so there are three strengths.
 */
#pragma once

#include <glib.h>

/** Puts "*" for each hash in @text. This is sure enough for paths that must stay distinct. */
void unstable_names_mask_hashes(GString *text);

/** Returns @path without hashes and the random parts that known tools make, for a job's name. */
char *unstable_names_strip(const char *path);

/** Returns @text with "*" for every word that looks random, as "x7Qp2b" does. This is a guess. */
char *unstable_names_mask_random(const char *text);
