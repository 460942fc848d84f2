/*
 * Passes the descriptors of files that are about to be removed from the tracer to the hasher.
 */
#pragma once

#include <stdbool.h>

/** Makes the two sockets, the receiver's first. They hold a few hundred files at most. */
bool held_files_open(int sockets[2]);

/** Sends a copy of @fd, unless that would mean waiting. */
bool held_files_send(int socket, int fd);

/** Returns the next descriptor that was sent, or -1. */
int held_files_receive(int socket);
