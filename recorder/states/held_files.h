/*
 * Passes the descriptors of files that are about to be removed from the tracer to the hasher. The
 * socket's buffer bounds how many are kept alive, to a few hundred.
 */
#pragma once

#include <stdbool.h>

/** Sends a copy of @fd, unless that would mean waiting. */
bool held_files_send(int socket, int fd);

/** Returns the next descriptor that was sent, or -1. */
int held_files_receive(int socket);
