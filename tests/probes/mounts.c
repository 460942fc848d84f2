/* Mounts, roots and rules of resolution. Most scenes need a mount namespace of their own. */
#include "probe.h"

#include <linux/fuse.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    CALL_FCHROOT = 472,
    FILE_NODE = 2,
};

static void mount_fuse(int device, const char *way)
{
    char text[80];
    if (strcmp(way, "mount") == 0) {
        snprintf(text, sizeof text, "fd=%d,rootmode=40755,user_id=0,group_id=0", device);
        CHECK(syscall(SYS_mount, "probe", "m", "fuse.probe", 0, text) == 0);
        return;
    }
    long context = syscall(SYS_fsopen, "fuse", 0);
    snprintf(text, sizeof text, "%d", device);
    const char *const options[] = {"fd",      text, "rootmode", "40755",
                                   "user_id", "0",  "group_id", "0"};
    for (size_t i = 0; i < COUNT(options); i += 2)
        CHECK(syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, options[i], options[i + 1], 0) ==
              0);
    CHECK(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0);
    long tree = syscall(SYS_fsmount, context, 0, 0);
    CHECK(syscall(SYS_move_mount, tree, "", AT_FDCWD, "m", MOVE_MOUNT_F_EMPTY_PATH) == 0);
    CHECK(close((int)tree) == 0 && close((int)context) == 0);
}

/* Has one file, "text", which holds the path "absent". It stops for the tracer before each answer.
 */
static _Noreturn void serve(int device)
{
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    static uint64_t request[(1 << 17) + 1024];
    const struct fuse_in_header *in = (const void *)request;
    while (read(device, request, sizeof request) > 0) {
        unlink("nothing");
        struct {
            struct fuse_out_header header;
            union {
                struct fuse_init_out init;
                struct fuse_entry_out entry;
                struct fuse_attr_out attributes;
                struct fuse_open_out open;
                char text[sizeof "absent"];
            };
        } out = {.header.unique = in->unique};
        struct fuse_attr file = {.ino = FILE_NODE, .size = sizeof out.text, .mode = S_IFREG | 0644};
        size_t size = 0;
        if (in->opcode == FUSE_INIT) {
            out.init = (struct fuse_init_out){.major = 7, .minor = 31};
            size = sizeof out.init;
        } else if (in->opcode == FUSE_LOOKUP && strcmp((const char *)(in + 1), "text") == 0) {
            out.entry = (struct fuse_entry_out){.nodeid = FILE_NODE, .attr = file};
            size = sizeof out.entry;
        } else if (in->opcode == FUSE_GETATTR && in->nodeid == FILE_NODE) {
            out.attributes = (struct fuse_attr_out){.attr = file};
            size = sizeof out.attributes;
        } else if (in->opcode == FUSE_OPEN) {
            size = sizeof out.open;
        } else if (in->opcode == FUSE_READ) {
            strcpy(out.text, "absent");
            size = sizeof out.text;
        } else {
            out.header.error = in->opcode == FUSE_LOOKUP ? -ENOENT : -ENOSYS;
        }
        out.header.len = (uint32_t)(sizeof out.header + size);
        CHECK(write(device, &out, out.header.len) > 0 || errno == ENOENT);
    }
    _exit(0);
}

/* fuse mount|fsopen: needs a folder "m", a link "to-m" to it, and a file "in". */
static void fuse(char **arguments)
{
    int device = open("/dev/fuse", O_RDWR);
    if (device < 0)
        exit(77);
    mount_fuse(device, arguments[0]);
    pid_t server = fork();
    if (server == 0)
        serve(device);
    close(device);
    miss_file("m/absent");
    miss_file("to-m/below/absent");
    CHECK(unlink("m/absent") < 0 && rename("m/absent", "m/other") < 0);
    int text = open("to-m/text", O_RDONLY);
    const char *unread = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, text, 0);
    CHECK(unread != MAP_FAILED && unlink(unread) < 0 && errno == ENOENT);
    CHECK(munmap((void *)unread, 1) == 0 && close(text) == 0);
    pid_t compiler = fork();
    if (compiler == 0) {
        execlp("true", "cc", "@m/text", NULL);
        _exit(1);
    }
    CHECK(wait_for(compiler) == 0);
    read_file("in");
    CHECK(syscall(SYS_umount2, "m", 0) == 0 && wait_for(server) == 0);
}

/* Needs a folder "d" with a file "f" and a link "up" to "/..". */
static void in_root(char **arguments)
{
    (void)arguments;
    int root = open("d", O_PATH);
    struct open_how how = {.resolve = RESOLVE_IN_ROOT};
    CHECK(syscall(SYS_openat2, root, "/f", &how, sizeof how) >= 0);
    CHECK(syscall(SYS_openat2, root, "/absent", &how, sizeof how) < 0);
    CHECK(syscall(SYS_openat2, root, "up/../gone", &how, sizeof how) < 0);
}

/* Needs a folder "d" with a file "f". */
static void root_by_descriptor(char **arguments)
{
    (void)arguments;
    read_file("in");
    if (syscall(CALL_FCHROOT, open("d", O_RDONLY), 0) < 0)
        exit(77);
    read_file("/f");
    miss_file("/absent");
}

/* Needs folders "d", with a file "f", and "m". Reads f through a mount with no place, if asked. */
static void tree(char **arguments)
{
    int copy = (int)syscall(SYS_open_tree, AT_FDCWD, "d", OPEN_TREE_CLONE);
    if (arguments[0]) {
        CHECK(openat(copy, "f", O_RDONLY) >= 0);
        return;
    }
    int covered = open("m", O_PATH);
    CHECK(syscall(SYS_move_mount, copy, "", AT_FDCWD, "m", MOVE_MOUNT_F_EMPTY_PATH) == 0);
    read_file("m/f");
    CHECK(openat(covered, "under", O_WRONLY | O_CREAT, 0644) >= 0);
    CHECK(unlinkat(covered, "under", 0) == 0);
}

static const struct scene scenes[] = {
    {"fuse", fuse},
    {"in-root", in_root},
    {"root-by-descriptor", root_by_descriptor},
    {"tree", tree},
};
PROBE_MAIN(scenes)
