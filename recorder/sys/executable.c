#include "recorder/sys/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MAX_REMEMBERED = 4096,
    HEAD_SIZE = 8192, /* linkers put the notes right after the headers, for core dumps to find */
};

struct executables {
    GHashTable *known; /* identity of the file -> struct entry */
};

struct entry {
    bool privileged;
    char id[];
};

struct executables *executables_new(void)
{
    struct executables *executables = g_new(struct executables, 1);
    executables->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return executables;
}

/* A build id's note looks the same in 32-bit and 64-bit files, and cannot be mistaken. */
static bool read_build_id(const char *path, GString *id)
{
    enum {
        MAX_ID_SIZE = 64
    };
    unsigned char head[HEAD_SIZE];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, head, sizeof head);
    close(fd);
    struct {
        Elf32_Nhdr header;
        char owner[sizeof ELF_NOTE_GNU];
    } note;
    for (ssize_t at = 0; at + (ssize_t)sizeof note + MAX_ID_SIZE <= size; at += 4) {
        memcpy(&note, head + at, sizeof note);
        if (note.header.n_type != NT_GNU_BUILD_ID || note.header.n_namesz != sizeof note.owner ||
            memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) != 0 ||
            note.header.n_descsz - 1 >= MAX_ID_SIZE)
            continue;
        for (size_t i = 0; i < note.header.n_descsz; i++)
            g_string_append_printf(id, "%02x", head[(size_t)at + sizeof note + i]);
        return true;
    }
    return false;
}

static struct entry *examine(const char *path, const struct stat *info)
{
    g_autoptr(GString) id = g_string_new(NULL);
    if (!read_build_id(path, id))
        g_string_printf(id, "%jd-%jd", (intmax_t)info->st_size, (intmax_t)info->st_mtime);
    struct entry *entry = g_malloc(sizeof *entry + id->len + 1);
    memcpy(entry->id, id->str, id->len + 1);
    entry->privileged = (info->st_mode & S_ISUID && info->st_uid != geteuid()) ||
                        (info->st_mode & S_ISGID && info->st_gid != getegid()) ||
                        (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    return entry;
}

struct executable executables_examine(struct executables *executables, const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return (struct executable){0};
    char key[96];
    snprintf(key, sizeof key, "%jx %jx %jx %lx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino,
             (uintmax_t)info.st_ctim.tv_sec, (unsigned long)info.st_ctim.tv_nsec);
    struct entry *entry = g_hash_table_lookup(executables->known, key);
    if (!entry) {
        if (g_hash_table_size(executables->known) >= MAX_REMEMBERED)
            g_hash_table_remove_all(executables->known);
        entry = examine(path, &info);
        g_hash_table_insert(executables->known, g_strdup(key), entry);
    }
    return (struct executable){entry->id, entry->privileged, file_status_of(&info)};
}
