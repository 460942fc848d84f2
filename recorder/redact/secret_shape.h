/* Finds secrets that can be told by their look alone: well-known tokens and private keys. */
#pragma once

/** Returns the start of the first such secret in @text and sets @end, or returns NULL. */
const char *secret_shape_find(const char *text, const char **end);
