/*
 * Reads a file for its hash without leaving a mark. It opens no device or FIFO, changes no access
 * time, and keeps to the local filesystems that were mounted before the build.
 */
#pragma once

#include "recorder/states/sighting.h"

/**
 * Returns an O_PATH descriptor of the canonical @path. Else returns -1 and sets @reason. The mounts
 * are those of mounts.h, so only one thread may call this at a time.
 */
int file_hash_find(const char *path, enum hash_status *reason);

/** Returns the status of @found, a descriptor from file_hash_find() or -1. */
struct file_status file_hash_status(int found);

/** Returns a descriptor to read @found with, or -1 if that would change its access time. */
int file_hash_open(int found);

/** Hashes @found if it has the status @expected before and after. The caller frees the text. */
struct digest file_hash(int found, const struct file_status *expected);

/** Returns the content of @found and a NUL on the same terms, for the caller to free; or NULL. */
char *file_hash_read(int found, const struct file_status *expected);
