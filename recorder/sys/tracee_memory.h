/* Reads and writes a traced thread's memory. What is read is untrusted, and any call may fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

bool tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size);

/** Reads up to the first page that cannot be read, and returns how many bytes that was. */
size_t tracee_read_some(pid_t tid, uint64_t address, void *buffer, size_t size);

/** Writes to memory that the thread could write itself. */
bool tracee_write(pid_t tid, uint64_t address, const void *data, size_t size);

struct tracee_patch {
    uint64_t address;
    const void *data;
    size_t size;
};

/**
 * Writes @count patches in order, and stops at one that fails. It writes to read-only pages too,
 * giving the process a private copy and changing no protection.
 */
bool tracee_force(pid_t tid, const struct tracee_patch *patches, size_t count);

/** Reads a string into @buffer. Fails if it does not end within @size bytes. */
bool tracee_read_string(pid_t tid, uint64_t address, char *buffer, size_t size);

/** Reads a NULL-ended array of strings, as execve takes it, for the caller to free; or NULL. */
char **tracee_read_vector(pid_t tid, uint64_t address, unsigned word_size);

struct stopped_thread {
    pid_t tid;
    int memory; /* its file in /proc, if that was opened before the process could hide it; or -1 */
};

/** Like tracee_read(), but also once the process has hidden its memory. */
bool tracee_read_hidden(struct stopped_thread thread, uint64_t address, void *buffer, size_t size);
