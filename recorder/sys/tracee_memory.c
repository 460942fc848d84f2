#include "recorder/sys/tracee_memory.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 4096,          /* no page is smaller, so a block is readable whole or not at all */
    MAX_VECTOR_BYTES = 8 << 20, /* the kernel refuses more than 6 MB of arguments */
};

static ssize_t transfer_by_file(pid_t tid, uint64_t address, void *data, size_t size, bool writing)
{
    int fd = open(proc_path(tid, "mem").text, (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t done =
        writing ? pwrite(fd, data, size, (off_t)address) : pread(fd, data, size, (off_t)address);
    close(fd);
    return done;
}

static size_t transfer(pid_t tid, uint64_t address, void *data, size_t size, bool writing)
{
    if (!served_allows_memory(tid, address, size)) {
        errno = EFAULT;
        return 0;
    }
    struct iovec local = {data, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t done = writing ? process_vm_writev(tid, &local, 1, &remote, 1, 0)
                           : process_vm_readv(tid, &local, 1, &remote, 1, 0);
    /* Some container profiles allow ptrace but not these two calls. */
    if (done < 0 && errno != EFAULT && errno != ESRCH)
        done = transfer_by_file(tid, address, data, size, writing);
    return (size_t)MAX(done, 0);
}

size_t tracee_read_some(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return transfer(tid, address, buffer, size, false);
}

bool tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return transfer(tid, address, buffer, size, false) == size;
}

bool tracee_read_hidden(struct stopped_thread thread, uint64_t address, void *buffer, size_t size)
{
    return tracee_read(thread.tid, address, buffer, size) ||
           pread(thread.memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool tracee_write(pid_t tid, uint64_t address, const void *data, size_t size)
{
    return transfer(tid, address, (void *)data, size, true) == size;
}

bool tracee_force(pid_t tid, const struct tracee_patch *patches, size_t count)
{
    int fd = open(proc_path(tid, "mem").text, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t done = 0;
    while (done < count && served_allows_memory(tid, patches[done].address, patches[done].size) &&
           pwrite(fd, patches[done].data, patches[done].size, (off_t)patches[done].address) ==
               (ssize_t)patches[done].size)
        done++;
    close(fd);
    return done == count;
}

bool tracee_read_string(pid_t tid, uint64_t address, char *buffer, size_t size)
{
    enum {
        USUAL_LENGTH = 256
    };
    for (size_t done = 0; done < size;) {
        size_t step = MIN(BLOCK_SIZE - (address + done) % BLOCK_SIZE, size - done);
        if (done == 0)
            step = MIN(step, USUAL_LENGTH);
        if (!tracee_read(tid, address + done, buffer + done, step))
            return false;
        if (memchr(buffer + done, '\0', step))
            return true;
        done += step;
    }
    return false;
}

/* Arguments lie close together, so keeping the last block saves a system call for most. */
struct block {
    pid_t tid;
    uint64_t address;
    bool valid;
    char bytes[BLOCK_SIZE];
};

/* Returns the bytes from @address to the end of its block, and their number in @available. */
static const char *block_at(struct block *block, uint64_t address, size_t *available)
{
    size_t offset = address % BLOCK_SIZE;
    if (!block->valid || block->address != address - offset) {
        block->address = address - offset;
        block->valid = tracee_read(block->tid, block->address, block->bytes, BLOCK_SIZE);
    }
    *available = BLOCK_SIZE - offset;
    return block->valid ? block->bytes + offset : NULL;
}

static bool read_word(struct block *block, uint64_t address, unsigned size, uint64_t *word)
{
    size_t available;
    const char *bytes = block_at(block, address, &available);
    *word = 0;
    if (!bytes || available < size)
        return tracee_read(block->tid, address, word, size);
    memcpy(word, bytes, size);
    return true;
}

static bool read_text(struct block *block, uint64_t address, GString *text)
{
    g_string_truncate(text, 0);
    while (text->len < MAX_VECTOR_BYTES) {
        size_t available;
        const char *bytes = block_at(block, address + text->len, &available);
        if (!bytes)
            return false;
        size_t length = strnlen(bytes, available);
        g_string_append_len(text, bytes, (gssize)length);
        if (length < available)
            return true;
    }
    return false;
}

char **tracee_read_vector(pid_t tid, uint64_t address, unsigned word_size)
{
    struct block pointers = {.tid = tid}, texts = {.tid = tid};
    g_autoptr(GStrvBuilder) vector = g_strv_builder_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t total = 0; address; address += word_size) {
        uint64_t pointer;
        if (!read_word(&pointers, address, word_size, &pointer))
            return NULL;
        if (!pointer)
            break;
        if (total > MAX_VECTOR_BYTES || !read_text(&texts, pointer, text))
            return NULL;
        total += word_size + text->len;
        g_strv_builder_add(vector, text->str);
    }
    return g_strv_builder_end(vector);
}
