/* Compile servers, such as sccache's. One job happens to start one, and it then works for all. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Whether process @id is a compiler cache that went on after the process that forked it. */
bool servers_is_server(const struct recording *recording, const struct program *programs,
                       uint32_t id);

/**
 * Takes each server out of the job that started it, and moves what it ran into the job of the
 * client that asked. @head has, by process id, the first process of its job, as drivers_divide()
 * returns it. Returns, likewise and for g_free(), whether it is a server or below one.
 */
bool *servers_credit_clients(const struct recording *recording, const struct program *programs,
                             uint32_t *head);

/** Credits each client's job with the files that a server wrote for it, as from its cache. */
void servers_credit_outputs(struct jobs *jobs);
