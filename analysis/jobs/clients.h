/* Bazel and Gradle build in a server. The command that a user types is its client: the first starts
 * it, and later ones find it running. */
#pragma once

#include "analysis/tools/program.h"

/** Returns the client that started the server @id, or @id if that is no such server. */
uint32_t clients_starter(const struct recording *recording, const struct program *programs,
                         uint32_t id);

/** Returns the ids (uint32_t, ascending) of the clients of the servers that the build started. */
GArray *clients_find(const struct recording *recording, const struct program *programs);

/** Returns which of @clients the server @id worked for at @ts_ns, or @id if that is no server. */
uint32_t clients_at(const struct recording *recording, const struct program *programs,
                    const GArray *clients, uint32_t id, int64_t ts_ns);
