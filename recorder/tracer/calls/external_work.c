#include "recorder/tracer/calls/external_work.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/task_paths.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

enum {
    MAX_REMEMBERED = 1 << 16,
    DNS_PORT = 53
};

/* Parts of the names of sockets whose servers do no work for a build: names, logs, keys, display.
 */
static const char *const services[] = {
    "/nscd/",         "/dev/log",   "/run/systemd/", "/run/dbus/", "/tmp/dbus-",   "/sss/pipes/",
    "/avahi-daemon/", "/winbindd/", "/nslcd/",       "/tmp/ssh-",  "/S.gpg-agent", "/keyring/",
    "/.X11-unix/",    "/wayland-",  "/pulse/native", NULL,
};
static const char *const engines[] = {"docker", "podman", "containerd", "buildkit", NULL};

/* How to stop the server of a client, by a part of the client's name or of a JVM's arguments. */
static const struct {
    const char *client, *command;
} stoppers[] = {
    {"sccache", "sccache --stop-server"},
    {"bazel", "bazel shutdown"},
    {"buck2", "buck2 kill"},
    {"mvnd", "mvnd --stop"},
    {"org.gradle.appname=gradlew", "./gradlew --stop"},
    {"org.gradle.appname=", "gradle --stop"},
};

/* Remote machines are a build's downloads, but for distcc, icecream and Docker. */
static const unsigned remote_worker_ports[] = {3632, 10245, 2375, 2376};

struct external_work {
    GHashTable *names;     /* set of the Unix addresses that the build bound */
    GHashTable *listeners; /* set of the inodes of the sockets that it listens on */
    GHashTable *ports;     /* set of the local ports that have been judged */
    GHashTable *fifos;     /* path -> struct fifo */
};

struct fifo {
    uint32_t writer;
    bool read;
};

union address {
    sa_family_t family;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    char terminated[sizeof(struct sockaddr_un) + 1];
};

struct external_work *external_work_new(void)
{
    struct external_work *outside = g_new(struct external_work, 1);
    outside->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    outside->listeners = g_hash_table_new(NULL, NULL);
    outside->ports = g_hash_table_new(NULL, NULL);
    outside->fifos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return outside;
}

/* Where an ABI sends these calls through socketcall, the arguments are elsewhere; a descriptor
 * that is no socket then ends the matter. */
static bool read_address(const struct task *task, union address *address)
{
    memset(address, 0, sizeof *address);
    size_t size = MIN((uint32_t)task->call.args[2], sizeof address->local);
    return tracee_read(task->tid, task->call.args[1], address, size);
}

static char *local_name(struct tracer *tracer, struct task *task, const union address *address)
{
    const char *path = address->terminated + offsetof(struct sockaddr_un, sun_path);
    if (!path[0])
        return g_strconcat("@", path + 1, NULL);
    const struct path_node *node = task_paths_resolve(tracer, task, AT_FDCWD, path, RESOLVE_FOLLOW);
    return g_strdup(node ? node->text : path);
}

/* A socket may be renamed after it is bound. */
static char *identify(const char *name)
{
    struct stat info;
    if (name[0] != '/' || !served_allows_path(0, NULL, name) || lstat(name, &info) < 0)
        return g_strdup(name);
    return g_strdup_printf("%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
}

static void add_bounded(GHashTable *set, gpointer key)
{
    if (g_hash_table_size(set) >= MAX_REMEMBERED)
        g_hash_table_remove_all(set);
    g_hash_table_add(set, key);
}

static void bind_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    union address address;
    if (result != 0 || !read_address(task, &address))
        return;
    g_autofree char *name = local_name(tracer, task, &address);
    add_bounded(tracer->external_work->names, identify(name));
}

void external_work_bind(struct tracer *tracer, struct task *task)
{
    union address address;
    if (emitter_is_on(tracer->emitter) && read_address(task, &address) && address.family == AF_UNIX)
        task->on_return = bind_returned;
}

void external_work_listen(struct tracer *tracer, struct task *task)
{
    static const char prefix[] = "socket:[";
    g_autofree char *name =
        g_file_read_link(proc_fd_path(task->tid, (int)task->call.args[0]).text, NULL);
    if (name && g_str_has_prefix(name, prefix))
        add_bounded(tracer->external_work->listeners,
                    GSIZE_TO_POINTER(strtoul(name + strlen(prefix), NULL, 10)));
}

static bool mentions(const char *name, const char *const *parts)
{
    for (; *parts; parts++) {
        if (strstr(name, *parts))
            return true;
    }
    return false;
}

static bool is_service(const char *name)
{
    return mentions(name, services) || g_str_has_suffix(name, "/bus");
}

static const char *find_stopper(const struct task *task)
{
    const char *name = task->thread_group->name;
    g_autofree char *arguments = NULL;
    size_t size = 0;
    if (g_str_equal(name, "java") &&
        g_file_get_contents(proc_path(task->tid, "cmdline").text, &arguments, &size, NULL)) {
        for (size_t i = 0; i < size; i++)
            arguments[i] = arguments[i] ? arguments[i] : ' ';
    }
    for (size_t i = 0; i < G_N_ELEMENTS(stoppers); i++) {
        const char *client = stoppers[i].client;
        if (g_str_has_prefix(name, client) ||
            (arguments && strchr(client, '=') && strstr(arguments, client)))
            return stoppers[i].command;
    }
    return NULL;
}

static void report_server(struct tracer *tracer, const struct task *task, const char *address)
{
    const char *name = task->thread_group->name;
    if (mentions(address, engines) || mentions(name, engines)) {
        emit_gap(tracer->emitter, GAP_CONTAINER, task->thread_group->id,
                 "%s talked to a container engine at %s; what runs in its containers is not seen, "
                 "unless buildprof is run inside them",
                 name, address);
        return;
    }
    const char *command = find_stopper(task);
    g_autofree char *step =
        command ? g_strdup_printf("Run '%s'", command) : g_strdup("Stop the server");
    emit_gap(tracer->emitter, GAP_DAEMON, task->thread_group->id,
             "%s talked to a server outside the build at %s; the build may look idle while work "
             "done there is not seen. %s first, so that the build starts it",
             name, address, step);
}

/* Returns the inode of the socket that listens on @port according to @table, or 0. */
static size_t find_listener(pid_t tid, const char *table, unsigned port)
{
    enum {
        LOCAL = 1,
        STATE = 3,
        INODE = 9
    };
    FILE *file = fopen(proc_path(tid, table).text, "re");
    if (!file)
        return 0;
    size_t inode = 0;
    for (char line[512]; !inode && fgets(line, sizeof line, file);) {
        char *fields[INODE + 1], *rest = NULL;
        for (size_t i = 0; i <= INODE; i++)
            fields[i] = strtok_r(i ? NULL : line, " ", &rest);
        const char *colon = fields[INODE] ? strchr(fields[LOCAL], ':') : NULL;
        if (colon && strcmp(fields[STATE], "0A") == 0 && strtoul(colon + 1, NULL, 16) == port)
            inode = strtoul(fields[INODE], NULL, 10);
    }
    fclose(file);
    return inode;
}

static bool is_loopback(const union address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static bool is_outside_port(struct external_work *outside, pid_t tid, const union address *address)
{
    unsigned port = ntohs(address->v4.sin_port);
    if (!is_loopback(address)) {
        for (size_t i = 0; i < G_N_ELEMENTS(remote_worker_ports); i++) {
            if (remote_worker_ports[i] == port)
                return true;
        }
        return false;
    }
    if (port == DNS_PORT || g_hash_table_contains(outside->ports, GUINT_TO_POINTER(port)))
        return false;
    size_t inode = find_listener(tid, "net/tcp", port);
    if (!inode)
        inode = find_listener(tid, "net/tcp6", port);
    if (inode)
        g_hash_table_add(outside->ports, GUINT_TO_POINTER(port));
    return inode && !g_hash_table_contains(outside->listeners, GSIZE_TO_POINTER(inode));
}

static void connect_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    union address address;
    if (result != 0 || !read_address(task, &address))
        return;
    g_autofree char *name = local_name(tracer, task, &address);
    g_autofree char *key = identify(name);
    if (!is_service(name) && !g_hash_table_contains(tracer->external_work->names, key))
        report_server(tracer, task, name);
}

void external_work_connect(struct tracer *tracer, struct task *task)
{
    union address address;
    if (!emitter_is_on(tracer->emitter) || !read_address(task, &address))
        return;
    if (address.family == AF_UNIX) {
        if (!is_service(address.terminated + offsetof(struct sockaddr_un, sun_path)))
            task->on_return = connect_returned;
    } else if ((address.family == AF_INET || address.family == AF_INET6) &&
               is_outside_port(tracer->external_work, task->tid, &address)) {
        /* Judged at the entry, since a server that answers one client may be gone by the exit. */
        g_autofree char *name = g_strdup_printf("port %u", ntohs(address.v4.sin_port));
        report_server(tracer, task, name);
    }
}

void external_work_fifo_opened(struct tracer *tracer, uint32_t process, const char *path,
                               int access)
{
    GHashTable *fifos = tracer->external_work->fifos;
    struct fifo *fifo = g_hash_table_lookup(fifos, path);
    if (!fifo && g_hash_table_size(fifos) >= MAX_REMEMBERED)
        return;
    if (!fifo)
        g_hash_table_insert(fifos, g_strdup(path), fifo = g_new0(struct fifo, 1));
    if (access == O_WRONLY)
        fifo->writer = process;
    else
        fifo->read = true;
}

/* Reopening its own output, through /dev/stdout, hands over no work. */
static bool is_callers_output(const struct tracer *tracer, const char *path)
{
    char target[PATH_MAX];
    for (int fd = 1; fd <= 2; fd++) {
        if (proc_read_link(proc_fd_path(tracer->session->caller, fd).text, target) &&
            strcmp(target, path) == 0)
            return true;
    }
    return false;
}

void external_work_report(struct tracer *tracer)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->external_work->fifos);
    for (gpointer path, entry; g_hash_table_iter_next(&iter, &path, &entry);) {
        const struct fifo *fifo = entry;
        if (!fifo->read && !is_callers_output(tracer, path))
            emit_gap(tracer->emitter, GAP_DAEMON, fifo->writer,
                     "a process outside the build read from the FIFO %s; the build may look idle "
                     "while work done there is not seen",
                     (const char *)path);
    }
}
