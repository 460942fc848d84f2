/*
 * Writes the journal of an imaginary build of any size: make runs sh, gcc, cc1 and as for each
 * unit, puts the objects in archives and links those. Compilers read popular groups of headers, and
 * miss some in other folders first. Every version of a file has its states. Only the times depend
 * on the seed.
 *
 * Prints, as JSON, what was written and the CPU time that the journal's writer took.
 */
#include "base/hash.h"
#include "render/json.h"
#include "tracefmt/journal/writer.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define UNITS_PER_ARCHIVE 50
#define ARCHIVES_PER_LINK 20
#define PROCESSES_PER_UNIT 4
#define OTHER_ACCESSES_PER_UNIT 18
#define HEADERS_PER_GROUP 12
#define LOAD_INTERVAL_NS 100000000
#define BLOCK_EVENTS 16384
#define START_UNIX_NS INT64_C(1700000000000000000)
#define MAKE 1 /* its process id */

static struct {
    int processes, jobs, seed, day;
    gint64 accesses;
    double noise;
} options = {.processes = 1000, .accesses = 100000, .jobs = 32, .seed = 1};

enum path_kind {
    PATH_FIXED,
    PATH_HEADER,
    PATH_MISS,
    PATH_SOURCE,
    PATH_ASSEMBLY,
    PATH_OBJECT,
    PATH_ARCHIVE,
    PATH_PROGRAM,
    PATH_KINDS
};

enum fixed_path {
    ROOT,
    MAKEFILE,
    LOADER_CACHE,
    LIBC,
    EXE_MAKE,
    EXE_SH,
    EXE_GCC,
    EXE_CC1,
    EXE_AS,
    EXE_AR,
    EXE_LD
};

static const char *const fixed_paths[] = {
    "/src",          "/src/Makefile", "/etc/ld.so.cache", "/usr/lib/x86_64-linux-gnu/libc.so.6",
    "/usr/bin/make", "/usr/bin/dash", "/usr/bin/gcc",     "/usr/lib/gcc/x86_64-linux-gnu/12/cc1",
    "/usr/bin/as",   "/usr/bin/ar",   "/usr/bin/ld",
};

/* A job slot, holding its job's events until their turn. In them a process is numbered within the
 * job (0 is make) and a path is a key, since real ids must count up in the order of the journal. */
struct lane {
    GArray *events;
    unsigned next;
    int64_t now_ns;
    double pace; /* this job's share of the noise */
    uint32_t process_count, ids[PROCESSES_PER_UNIT + 1];
};

/* The archives or the programs, each waiting for a fixed number of inputs. */
struct stage {
    uint32_t count, started;
    int64_t *ready_ns;
};

static struct {
    GRand *shape, *noise;
    uint32_t units, units_started, header_groups;
    struct stage archives, links;
    GArray *path_ids; /* by key */
    uint32_t path_count, process_count;
    int64_t accesses, cpu_ns, next_load_ns;

    struct journal_writer *writer;
    GArray *block; /* events are written in blocks, so that the writer can be timed alone */
    int64_t event_count, writer_ns;
} build;

static uint32_t key(enum path_kind kind, uint32_t number)
{
    return number * PATH_KINDS + kind;
}

static char *path_text(uint32_t path_key)
{
    uint32_t number = path_key / PATH_KINDS, hash = number * 2654435761U;
    uint32_t folder = number / UNITS_PER_ARCHIVE;
    switch (path_key % PATH_KINDS) {
    case PATH_HEADER:
        return g_strdup_printf("/src/include/part%u/header_%x.h", folder, hash);
    case PATH_MISS:
        return g_strdup_printf("/src/out/gen/part%u/header_%x.h", folder, hash);
    case PATH_SOURCE:
        return g_strdup_printf("/src/lib%u/unit_%x.c", folder, hash);
    case PATH_ASSEMBLY:
        return g_strdup_printf("/tmp/cc%08X.s", hash);
    case PATH_OBJECT:
        return g_strdup_printf("/src/out/lib%u/unit_%x.o", folder, hash);
    case PATH_ARCHIVE:
        return g_strdup_printf("/src/out/lib%u.a", number);
    case PATH_PROGRAM:
        return g_strdup_printf("/src/out/program%u", number);
    default:
        return g_strdup(fixed_paths[number]);
    }
}

static int64_t cpu_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void write_block(void)
{
    struct event *events = (struct event *)build.block->data;
    int64_t before_ns = cpu_now_ns();
    for (unsigned i = 0; i < build.block->len; i++)
        journal_writer_add(build.writer, &events[i]);
    build.writer_ns += cpu_now_ns() - before_ns;
    build.event_count += build.block->len;
    for (unsigned i = 0; i < build.block->len; i++) {
        if (events[i].kind == EVENT_PATH)
            g_free(events[i].path.text);
        else if (events[i].kind == EVENT_EXEC)
            g_strfreev(events[i].exec.argv);
    }
    g_array_set_size(build.block, 0);
}

static void emit(struct event event)
{
    g_array_append_val(build.block, event);
    if (build.block->len == BLOCK_EVENTS)
        write_block();
}

static uint32_t define_path(uint32_t path_key)
{
    emit((struct event){EVENT_PATH, .path = {++build.path_count, path_text(path_key)}});
    return build.path_count;
}

static uint32_t *id_slot(uint32_t path_key)
{
    if (path_key >= build.path_ids->len)
        g_array_set_size(build.path_ids, path_key + 1);
    return &g_array_index(build.path_ids, uint32_t, path_key);
}

/* Emits a state of the path's version from before the build, or of the one that the build makes. */
static void emit_state(uint32_t id, enum state_role role, uint32_t path_key, bool is_new)
{
    uint64_t hash = hash_mix(is_new, path_key);
    bool is_system = path_key % PATH_KINDS == PATH_FIXED && path_key != key(PATH_FIXED, MAKEFILE);
    struct file_state state = {
        .size = 200 + hash % 60000,
        .mtime_unix_ns = START_UNIX_NS + (is_new ? 1 : -1) * (int64_t)(hash >> 24),
        .hash = hash,
        .presence = PRESENCE_FILE,
        .hash_status = is_system ? HASH_SYSTEM : HASH_KNOWN,
    };
    if (path_key % PATH_KINDS == PATH_ASSEMBLY && !is_new) /* all other outputs are remade */
        state = (struct file_state){.presence = PRESENCE_ABSENT};
    emit((struct event){EVENT_FILE_STATE, .file_state = {id, role, state}});
}

/* Returns the id for @op. States belong to ids, so a write has one to itself. */
static uint32_t path_id(uint32_t path_key, enum file_op op)
{
    uint32_t *id = id_slot(path_key);
    if (op == FILE_WRITE) {
        uint32_t own = define_path(path_key);
        emit_state(own, STATE_FOUND, path_key, false);
        emit_state(own, STATE_LEFT, path_key, true);
        *id = 0;
        return own;
    }
    if (!*id) {
        *id = define_path(path_key);
        if (op != FILE_MISS && path_key != key(PATH_FIXED, ROOT))
            emit_state(*id, STATE_FOUND, path_key, path_key % PATH_KINDS >= PATH_ASSEMBLY);
    }
    return *id;
}

/* Gives the lane's next event its real ids, and emits it. */
static void emit_next(struct lane *lane)
{
    struct event event = g_array_index(lane->events, struct event, lane->next++);
    if (event.kind == EVENT_SPAWN) {
        uint32_t id = lane->ids[event.spawn.process] = ++build.process_count;
        uint32_t parent = id == MAKE ? 0 : lane->ids[event.spawn.parent];
        event.spawn = (struct process_spawn){id, parent, 1000 + (int)id, 1000 + (int)parent,
                                             path_id(key(PATH_FIXED, ROOT), FILE_READ)};
    } else if (event.kind == EVENT_EXEC) {
        event.exec.process = lane->ids[event.exec.process];
        event.exec.exe = path_id(event.exec.exe, FILE_READ);
    } else if (event.kind == EVENT_EXIT) {
        event.exit.process = lane->ids[event.exit.process];
        build.cpu_ns += event.exit.usage.user_ns + event.exit.usage.sys_ns;
    } else {
        event.file.process = lane->ids[event.file.process];
        event.file.path = path_id(event.file.path, event.file.op);
        build.accesses++;
    }
    emit(event);
    for (; build.next_load_ns <= event.ts_ns; build.next_load_ns += LOAD_INTERVAL_NS) {
        uint64_t rss_bytes =
            options.jobs * (uint64_t)g_rand_int_range(build.noise, 20000, 24000) * 4096;
        emit((struct event){EVENT_LOAD, build.next_load_ns, .load = {build.cpu_ns, rss_bytes}});
    }
}

/* Lets time pass: exponentially distributed, as waits between system calls roughly are. */
static void work(struct lane *lane, double mean_us)
{
    double us = 5 - mean_us * log(1 - g_rand_double(build.shape));
    lane->now_ns += (int64_t)(us * 1000 * lane->pace);
}

static void plan(struct lane *lane, struct event event)
{
    event.ts_ns = lane->now_ns;
    g_array_append_val(lane->events, event);
}

static void use(struct lane *lane, uint32_t process, enum file_op op, uint32_t path_key)
{
    work(lane, op == FILE_MISS ? 20 : 300);
    unsigned flags = op == FILE_WRITE ? FILE_TRUNCATED : 0;
    if (op == FILE_WRITE && path_key % PATH_KINDS == PATH_ASSEMBLY)
        flags |= FILE_CREATED;
    plan(lane, (struct event){EVENT_FILE, .file = {process, path_key, .op = op, .flags = flags}});
}

/* Takes @argv. Returns the number of the process. */
static uint32_t start(struct lane *lane, uint32_t parent, enum fixed_path exe, char **argv)
{
    static char *env[] = {"MAKELEVEL=1", NULL};
    uint32_t process = ++lane->process_count, program = key(PATH_FIXED, exe);
    work(lane, 200);
    plan(lane, (struct event){EVENT_SPAWN, .spawn = {process, parent}});
    work(lane, 300);
    plan(lane,
         (struct event){EVENT_EXEC, .exec = {process, argv, .env = env, .exe = program,
                                             .exe_id = "5a1c0e3f9b7d2468ace013579bdf02468ace1357",
                                             .stdio = {"/dev/null", "pipe:1", "pipe:2"}}});
    plan(lane, (struct event){EVENT_FILE, .file = {process, program, .flags = FILE_EXECUTED}});
    use(lane, process, FILE_READ, key(PATH_FIXED, LOADER_CACHE));
    use(lane, process, FILE_READ, key(PATH_FIXED, LIBC));
    return process;
}

static void finish(struct lane *lane, uint32_t process, double mean_us)
{
    int64_t before_ns = lane->now_ns;
    work(lane, mean_us);
    int64_t cpu_ns = lane->now_ns - before_ns;
    bool is_make = lane->ids[0] != MAKE; /* whose lane has no parent */
    struct usage usage = {cpu_ns - cpu_ns / 10, cpu_ns / 10,   2000000 + cpu_ns / 16384 * 4096,
                          cpu_ns / 1000,        cpu_ns / 9000, cpu_ns / 70};
    plan(lane, (struct event){EVENT_EXIT, .exit = {process, PROCESS_EXITED, 0, usage,
                                                   .jobserver = is_make ? "pipe:3" : NULL,
                                                   .owns_jobserver = is_make}});
}

static char **words(const char *format, ...) G_GNUC_PRINTF(1, 2);
static char **words(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    return g_strsplit(line, " ", 0);
}

static char *compiler_flags(uint32_t library)
{
    GString *flags =
        g_string_new("-O2 -g -std=gnu11 -fPIC -pthread -Wall -Wextra -Werror -Wshadow "
                     "-fno-strict-aliasing -fstack-protector-strong -fvisibility=hidden "
                     "-ffunction-sections -fdata-sections -I/src/out/gen -I/src/include");
    for (uint32_t i = 0; i < 12; i++)
        g_string_append_printf(flags, " -DFEATURE_%X=1 -I/src/third_party/package%u/include",
                               (library / 4 + i) * 40503, (library * 7 + i * 13) % 97);
    return g_string_free(flags, FALSE);
}

/* Groups come in ascending order, the low ones far more often, and each with some left out. */
static void read_headers(struct lane *lane, uint32_t process, int64_t count)
{
    double growth = pow(build.header_groups, HEADERS_PER_GROUP * 1.15 / (double)MAX(count, 1));
    for (uint32_t group = 0; count > 0;
         group += 1 + (uint32_t)(group * (growth - 1) * 2 * g_rand_double(build.shape))) {
        for (uint32_t i = 0; i < HEADERS_PER_GROUP && count > 0; i++) {
            uint32_t header = group % build.header_groups * HEADERS_PER_GROUP + i;
            if (g_rand_int_range(build.shape, 0, 8) == 0)
                continue;
            if (header % 3 == 0 && count-- > 1)
                use(lane, process, FILE_MISS, key(PATH_MISS, header));
            use(lane, process, FILE_READ, key(PATH_HEADER, header));
            count--;
        }
    }
}

static void step_graph_unit(struct lane *lane, uint32_t unit)
{
    g_autofree char *flags = compiler_flags(unit / UNITS_PER_ARCHIVE);
    g_autofree char *source = path_text(key(PATH_SOURCE, unit));
    g_autofree char *assembly = path_text(key(PATH_ASSEMBLY, unit));
    g_autofree char *object = path_text(key(PATH_OBJECT, unit));
    g_autofree char *recipe = g_strdup_printf("gcc %s -c %s -o %s", flags, source, object);
    int64_t headers = options.accesses / build.units - OTHER_ACCESSES_PER_UNIT;

    uint32_t sh = start(lane, 0, EXE_SH, g_strdupv((char *[]){"/bin/sh", "-c", recipe, NULL}));
    uint32_t gcc = start(lane, sh, EXE_GCC, words("%s", recipe));
    uint32_t cc1 =
        start(lane, gcc, EXE_CC1, words("cc1 -quiet %s %s -o %s", flags, source, assembly));
    use(lane, cc1, FILE_READ, key(PATH_SOURCE, unit));
    use(lane, cc1, FILE_WRITE, key(PATH_ASSEMBLY, unit));
    read_headers(lane, cc1,
                 (int64_t)((double)headers * g_rand_double_range(build.shape, 0.2, 1.8)));
    finish(lane, cc1, 1000000);
    uint32_t as = start(lane, gcc, EXE_AS, words("as --64 -o %s %s", object, assembly));
    use(lane, as, FILE_WRITE, key(PATH_OBJECT, unit));
    use(lane, as, FILE_READ, key(PATH_ASSEMBLY, unit));
    finish(lane, as, 30000);
    use(lane, gcc, FILE_UNLINK, key(PATH_ASSEMBLY, unit));
    finish(lane, gcc, 500);
    finish(lane, sh, 300);
}

/* Plans the job that makes @product from the inputs of @kind from @first up to @end. */
static void step_graph_combining(struct lane *lane, uint32_t product, enum path_kind kind,
                                 uint32_t first, uint32_t end)
{
    bool links = kind == PATH_ARCHIVE;
    g_autofree char *name = path_text(product);
    g_autoptr(GString) inputs = g_string_new(NULL);
    for (uint32_t i = first; i < end; i++) {
        g_autofree char *input = path_text(key(kind, i));
        g_string_append_printf(inputs, " %s", input);
    }
    uint32_t tool = start(lane, 0, links ? EXE_LD : EXE_AR,
                          words("%s %s%s", links ? "ld -o" : "ar rcs", name, inputs->str));
    use(lane, tool, FILE_WRITE, product);
    for (uint32_t i = first; i < end; i++)
        use(lane, tool, FILE_READ, key(kind, i));
    finish(lane, tool, links ? 3000000 : 50000);
}

/* Starts the next job of @stage, if its inputs are ready by now or nothing else is left to do. */
static bool take_turn(struct lane *lane, struct stage *stage, uint32_t inputs_started,
                      uint32_t inputs, uint32_t inputs_per_job)
{
    if (stage->started == stage->count ||
        inputs_started < MIN((stage->started + 1) * inputs_per_job, inputs) ||
        (inputs_started < inputs && stage->ready_ns[stage->started] > lane->now_ns))
        return false;
    lane->now_ns = MAX(lane->now_ns, stage->ready_ns[stage->started]);
    stage->started++;
    return true;
}

static void feed(struct stage *stage, uint32_t job, int64_t ready_ns)
{
    stage->ready_ns[job] = MAX(stage->ready_ns[job], ready_ns);
}

/* Returns false if no job is left. */
static bool step_graph_job(struct lane *lane)
{
    struct stage *archives = &build.archives, *links = &build.links;
    g_array_set_size(lane->events, 0);
    lane->next = lane->process_count = 0;
    lane->pace = 1 + options.noise / 100 * g_rand_double_range(build.noise, -1, 1);
    uint32_t link = links->started, archive = archives->started, unit = build.units_started;
    if (take_turn(lane, links, archive, archives->count, ARCHIVES_PER_LINK)) {
        g_rand_set_seed(build.shape, key(PATH_PROGRAM, link));
        step_graph_combining(lane, key(PATH_PROGRAM, link), PATH_ARCHIVE, link * ARCHIVES_PER_LINK,
                             MIN((link + 1) * ARCHIVES_PER_LINK, archives->count));
    } else if (take_turn(lane, archives, unit, build.units, UNITS_PER_ARCHIVE)) {
        g_rand_set_seed(build.shape, key(PATH_ARCHIVE, archive));
        step_graph_combining(lane, key(PATH_ARCHIVE, archive), PATH_OBJECT,
                             archive * UNITS_PER_ARCHIVE,
                             MIN((archive + 1) * UNITS_PER_ARCHIVE, build.units));
        feed(links, archive / ARCHIVES_PER_LINK, lane->now_ns);
    } else if (unit < build.units) {
        g_rand_set_seed(build.shape, key(PATH_OBJECT, unit));
        step_graph_unit(lane, build.units_started++);
        feed(archives, unit / UNITS_PER_ARCHIVE, lane->now_ns);
    }
    return lane->events->len > 0;
}

static int64_t due_ns(const struct lane *lane)
{
    return g_array_index(lane->events, struct event, lane->next).ts_ns;
}

/* Restores a heap, earliest first, whose top has changed. */
static void sift_down(struct lane *heap, size_t count)
{
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && due_ns(&heap[child + 1]) < due_ns(&heap[child]);
        if (due_ns(&heap[at]) <= due_ns(&heap[child]))
            break;
        struct lane parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static int compare_lanes(const void *a, const void *b)
{
    return (due_ns(a) > due_ns(b)) - (due_ns(a) < due_ns(b));
}

/* Emits all jobs' events in order of time. Returns when the last ended. */
static int64_t run_jobs(int64_t now_ns)
{
    g_autofree struct lane *heap = g_new(struct lane, options.jobs);
    size_t count = MIN((uint32_t)options.jobs, build.units);
    for (size_t i = 0; i < count; i++) {
        heap[i] = (struct lane){g_array_new(FALSE, FALSE, sizeof(struct event)), .now_ns = now_ns,
                                .ids = {MAKE}};
        step_graph_job(&heap[i]);
    }
    qsort(heap, count, sizeof *heap, compare_lanes);
    while (count) {
        emit_next(heap);
        if (heap->next == heap->events->len && !step_graph_job(heap)) {
            now_ns = MAX(now_ns, heap->now_ns);
            g_array_unref(heap->events);
            *heap = heap[--count];
        }
        sift_down(heap, count);
    }
    return now_ns;
}

static void run_make(char **command)
{
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
    struct lane lane = {events, .pace = 1};
    uint32_t make = start(&lane, 0, EXE_MAKE, g_strdupv(command));
    use(&lane, make, FILE_READ, key(PATH_FIXED, MAKEFILE));
    while (lane.next < events->len)
        emit_next(&lane);
    lane.now_ns = run_jobs(lane.now_ns);
    finish(&lane, make, 1000);
    emit_next(&lane);
    emit((struct event){EVENT_BUILD_END, lane.now_ns});
}

static struct stage new_stage(uint32_t inputs, uint32_t inputs_per_job)
{
    uint32_t count = (inputs + inputs_per_job - 1) / inputs_per_job;
    return (struct stage){.count = count, .ready_ns = g_new0(int64_t, count)};
}

static bool generate(int fd, GError **error)
{
    build.shape = g_rand_new_with_seed(0);
    build.noise = g_rand_new_with_seed(options.seed);
    build.units = MAX(options.processes / PROCESSES_PER_UNIT, 1);
    build.header_groups = 100 + build.units / 10;
    build.archives = new_stage(build.units, UNITS_PER_ARCHIVE);
    build.links = new_stage(build.archives.count, ARCHIVES_PER_LINK);
    build.path_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    build.block = g_array_new(FALSE, FALSE, sizeof(struct event));
    build.writer = journal_writer_new(fd, NULL);

    g_auto(GStrv) command = words("make -j%d", options.jobs);
    struct build_start start = {
        command,
        "/src",
        "inline",
        .version = BUILDPROF_VERSION,
        .hostname = "generated",
        .kernel = "6.1.0",
        .machine = "x86_64",
        .cpu_count = options.jobs,
        .cpu_millicores = options.jobs * 1000,
        .memory_bytes = UINT64_C(64) << 30,
        .start_unix_ns = START_UNIX_NS + options.day * INT64_C(86400000000000),
        .file_events = true,
        .facts = FACT_FILE_STATES | FACT_CREATED | FACT_DESCRIPTORS | FACT_QUEUED,
    };
    emit((struct event){EVENT_BUILD_START, .start = start});
    run_make(command);
    write_block();
    return journal_writer_flush(build.writer, error);
}

static void print_totals(void)
{
    g_autoptr(json_writer) json = json_writer_new(stdout, JSON_COMPACT);
    json_begin_object(json, NULL);
    json_put_int(json, "processes", build.process_count);
    json_put_int(json, "accesses", build.accesses);
    json_put_int(json, "paths", build.path_count);
    json_put_int(json, "events", build.event_count);
    json_put_int(json, "writer_cpu_ns", build.writer_ns);
    json_end_object(json);
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"processes", 0, 0, G_OPTION_ARG_INT, &options.processes, "about this many", "N"},
        {"accesses", 0, 0, G_OPTION_ARG_INT64, &options.accesses, "about this many", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &options.jobs, "run this many at once", "N"},
        {"noise", 0, 0, G_OPTION_ARG_DOUBLE, &options.noise, "vary each job's time", "PERCENT"},
        {"day", 0, 0, G_OPTION_ARG_INT, &options.day, "start this many days later", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &options.seed, "of the noise", "N"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FILE");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc != 2 || options.jobs < 1 ||
        options.noise < 0 || options.noise >= 100) {
        fprintf(stderr, "generate: %s; see --help\n", error ? error->message : "bad usage");
        return 2;
    }
    int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || !generate(fd, &error)) {
        fprintf(stderr, "generate: %s: %s\n", argv[1], error ? error->message : g_strerror(errno));
        return 2;
    }
    print_totals();
    return 0;
}
