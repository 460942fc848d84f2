/* Compile servers, such as sccache's. One job happens to start one, and it then works for all. */
#pragma once

#include "analysis/tools/program.h"

/** Whether process @id is a compiler cache that went on after the process that forked it. */
bool servers_is_server(const struct recording *recording, const struct program *programs,
                       uint32_t id);

/**
 * Moves what a server ran into the job of the client that asked for it. @head has, by process id,
 * the first process of its job, as drivers_divide() returns it.
 */
void servers_credit_clients(const struct recording *recording, const struct program *programs,
                            uint32_t *head);
