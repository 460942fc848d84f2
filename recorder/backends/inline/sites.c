#include "recorder/backends/inline/sites.h"

#include "base/hash.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/compat/inject_syscall.h"

#include <sys/mman.h>

enum {
    CODE_SIZE = SITE_BEFORE + SITE_AFTER,
    BELOW_ITS_FILE = 1 << 20,
};

/* A place in a file, which is named by a hash of its device and inode. */
struct place {
    uint64_t file, offset;
};

/* The code around it is how a site is known again, so no process's maps need be read for that. */
struct site {
    struct place place;
    struct detour detour;
    uint8_t code[CODE_SIZE];
};

struct program {
    struct place entry;
    unsigned count;
    struct site sites[MAX_SITES];
};

struct program *program_new(void)
{
    return g_rc_box_new0(struct program);
}

/* The first patch is the trampoline, and the others change the site's own code. */
static size_t patches_of(const struct sites *sites, const struct diversion *diversion,
                         struct code_patch patches[MAX_DETOUR_PATCHES])
{
    const struct site *site = diversion->site;
    return arch_fast_path.divert(site->code + SITE_BEFORE, diversion->address, site->detour,
                                 diversion->trampoline, sites->stub, patches);
}

#define FOR_EACH_CHANGE(sites, diversion, patch)                        \
    for (const struct diversion *diversion = (sites)->diversions;       \
         diversion < (sites)->diversions + (sites)->count; diversion++) \
        for (struct code_patch all[MAX_DETOUR_PATCHES],                 \
             *patch = all + patches_of(sites, diversion, all);          \
             --patch > all;)

static const uint8_t *original_of(const struct diversion *diversion, const struct code_patch *patch)
{
    return diversion->site->code + SITE_BEFORE + (int64_t)(patch->address - diversion->address);
}

static bool overlaps(const struct code_patch *patch, uint64_t start, size_t size)
{
    return patch->address < start + size && start < patch->address + patch->size;
}

/* Reads the code around @address as it was before any diversion. */
static bool read_code(const struct sites *sites, pid_t tid, uint64_t address,
                      uint8_t code[CODE_SIZE])
{
    uint64_t start = address - SITE_BEFORE;
    if (!tracee_read(tid, start, code, CODE_SIZE))
        return false;
    FOR_EACH_CHANGE (sites, diversion, patch) {
        for (size_t i = 0; i < patch->size && overlaps(patch, start, CODE_SIZE); i++) {
            uint64_t at = patch->address + i - start;
            if (at < CODE_SIZE && code[at] == patch->bytes[i])
                code[at] = original_of(diversion, patch)[i];
        }
    }
    return true;
}

uint64_t sites_way_in(const struct sites *sites, uint64_t address)
{
    for (const struct diversion *each = sites->diversions; each < sites->diversions + sites->count;
         each++) {
        if (each->address == address)
            return each->trampoline + each->site->detour.lead;
    }
    return 0;
}

/* Two sites may have picked the same padding. */
static bool collides(const struct sites *sites, const struct code_patch *patches, size_t count)
{
    FOR_EACH_CHANGE (sites, diversion, patch) {
        for (size_t i = 1; i < count; i++) {
            if (overlaps(patch, patches[i].address, patches[i].size))
                return true;
        }
    }
    return false;
}

/* Returns whether @slots could serve it. */
static bool plan_in(struct sites *sites, struct slots *slots, const struct site *site,
                    uint64_t address, GArray *patches)
{
    struct diversion diversion = {site, address, slots->next};
    struct code_patch own[MAX_DETOUR_PATCHES];
    size_t count =
        slots->next + TRAMPOLINE_SIZE <= slots->end ? patches_of(sites, &diversion, own) : 0;
    if (count && sites->count < MAX_SITES && !collides(sites, own, count)) {
        slots->next += TRAMPOLINE_SIZE;
        sites->diversions[sites->count++] = diversion;
        g_array_append_vals(patches, own, (unsigned)count);
    }
    return count;
}

static bool plan(struct sites *sites, const struct site *site, uint64_t address, GArray *patches)
{
    return plan_in(sites, &sites->near, site, address, patches) ||
           plan_in(sites, &sites->far, site, address, patches);
}

/* Plans the program's sites from @first on, in the file that has @place at @address. */
static void plan_file(struct sites *sites, pid_t tid, struct place place, uint64_t address,
                      unsigned first, GArray *patches)
{
    for (unsigned i = first; i < sites->program->count; i++) {
        const struct site *site = &sites->program->sites[i];
        uint64_t at = address - place.offset + site->place.offset;
        uint8_t code[CODE_SIZE];
        if (site->detour.lead && site->place.file == place.file && !sites_way_in(sites, at) &&
            read_code(sites, tid, at, code) && memcmp(code, site->code, CODE_SIZE) == 0)
            plan(sites, site, at, patches);
    }
}

void sites_plan_first(struct sites *sites, pid_t tid, GArray *patches)
{
    plan_file(sites, tid, sites->program->entry, sites->entry, 0, patches);
    sites->seen = sites->program->count;
}

bool patches_write(const GArray *patches, pid_t tid)
{
    g_autofree struct tracee_patch *writes = g_new(struct tracee_patch, patches->len);
    for (unsigned i = 0; i < patches->len; i++) {
        const struct code_patch *patch = &g_array_index(patches, struct code_patch, i);
        writes[i] = (struct tracee_patch){patch->address, patch->bytes, patch->size};
    }
    return !patches->len || tracee_force(tid, writes, patches->len);
}

static GArray *patches_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct code_patch));
}

void sites_catch_up(struct sites *sites, pid_t tid)
{
    if (sites->frozen || sites->seen == sites->program->count)
        return;
    g_autoptr(GArray) patches = patches_new();
    for (unsigned i = 0, count = sites->count; i < count; i++) {
        const struct diversion *known = &sites->diversions[i];
        plan_file(sites, tid, known->site->place, known->address, sites->seen, patches);
    }
    sites->seen = sites->program->count;
    sites->frozen = !patches_write(patches, tid);
}

/* Code that the program may write or share is left alone: it has no file here. */
static struct place find_place(const GArray *mappings, uint64_t address)
{
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct proc_mapping *mapping = &g_array_index(mappings, struct proc_mapping, i);
        if (address >= mapping->start && address < mapping->end && mapping->inode &&
            strcmp(mapping->rights, "r-xp") == 0)
            return (struct place){hash_mix(mapping->device, mapping->inode),
                                  address - mapping->start + mapping->offset};
    }
    return (struct place){0, address};
}

static const struct site *find_site(struct sites *sites, pid_t tid, uint64_t address)
{
    struct program *program = sites->program;
    struct site site = {0};
    if (!read_code(sites, tid, address, site.code))
        return NULL;
    for (const struct site *known = program->sites; known < program->sites + program->count;
         known++) {
        if ((known->place.offset - address) % PAGE == 0 &&
            memcmp(known->code, site.code, CODE_SIZE) == 0)
            return known;
    }
    if (program->count == MAX_SITES)
        return NULL;
    g_autoptr(GArray) mappings = proc_mappings(tid);
    program->entry = find_place(mappings, sites->entry);
    site.place = find_place(mappings, address);
    if (site.place.file)
        site.detour = arch_fast_path.plan(site.code + SITE_BEFORE, address);
    program->sites[program->count] = site;
    return &program->sites[program->count++];
}

/* Whether the pages from @start can go back to their file's content while threads run in them. */
static bool can_revert(const struct sites *sites, uint64_t start, size_t size)
{
    FOR_EACH_CHANGE (sites, diversion, patch) {
        bool straddles = patch->address / PAGE != (patch->address + patch->size - 1) / PAGE;
        if (overlaps(patch, start, size) && (diversion->site->detour.padding || straddles))
            return false;
    }
    return true;
}

/*
 * A thread must never see half an instruction, and a write from outside promises nothing of the
 * kind. So the pages are moved aside, changed there and moved back. Meanwhile they show the file
 * again.
 */
static bool write_among_threads(const struct sites *before, struct saved_thread *thread,
                                GArray *patches)
{
    struct code_patch *all = (struct code_patch *)patches->data;
    const struct code_patch *site = &all[patches->len - 1];
    uint64_t start = site->address / PAGE * PAGE;
    size_t size = site->address + site->size > start + PAGE ? 2 * PAGE : PAGE;
    long aside = can_revert(before, start, size)
                     ? inject_syscall(thread, __NR_mremap, start, size, size,
                                      MREMAP_MAYMOVE | MREMAP_DONTUNMAP)
                     : -1;
    if (aside < 0)
        return false;
    for (unsigned i = 1; i < patches->len; i++)
        all[i].address += (uint64_t)aside - start;
    bool written = patches_write(patches, thread->task->tid);
    return inject_syscall(thread, __NR_mremap, (uint64_t)aside, size, size,
                          MREMAP_MAYMOVE | MREMAP_FIXED, start) >= 0 &&
           written;
}

/* Returns where to ask for a page that the site at @address can reach. Above its file, it would be
 * in the way of the heap. */
static uint64_t choose_far_page(pid_t tid, const struct site *site, uint64_t address)
{
    uint64_t file = address - site->place.offset;
    if (file >= LOWEST_WITH_ROOM)
        return file - BELOW_ITS_FILE;
    g_autoptr(GArray) mappings = proc_mappings(tid);
    for (unsigned i = 1; mappings && i < mappings->len; i++) {
        const struct proc_mapping *next = &g_array_index(mappings, struct proc_mapping, i);
        if (next->start > address && next->start > next[-1].end &&
            site->place.file == hash_mix(next->device, next->inode))
            return next[-1].end;
    }
    return 0;
}

/* The thread itself maps a page that the site can reach, or moves the code that others may be in.
 */
static enum divert_result divert_with_help(struct sites *sites, struct tracer *tracer,
                                           struct task *task, const struct site *site,
                                           uint64_t address, bool alone)
{
    struct saved_thread thread;
    if (!inject_syscall_begin(&thread, tracer, task, true))
        return DIVERT_NOTHING;
    const struct sites before = *sites;
    g_autoptr(GArray) patches = patches_new();
    if (!plan(sites, site, address, patches) && !sites->far.end) {
        long page =
            inject_syscall(&thread, __NR_mmap, choose_far_page(task->tid, site, address), PAGE,
                           PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX);
        if (page > 0)
            sites->far = (struct slots){(uint64_t)page, (uint64_t)page + PAGE};
        plan(sites, site, address, patches);
    }
    if (alone)
        plan_file(sites, task->tid, site->place, address, 0, patches);
    /* Whatever happens, this site must not come here again. */
    sites->frozen = !patches->len || !(alone ? patches_write(patches, task->tid)
                                             : write_among_threads(&before, &thread, patches));
    task->held = !inject_syscall_end(&thread);
    return DIVERT_AFRESH;
}

enum divert_result sites_divert(struct sites *sites, struct tracer *tracer, struct task *task,
                                bool alone)
{
    uint64_t address = task->call.address - arch_call_instruction_size;
    const struct site *site =
        sites->frozen || sites_way_in(sites, address) ? NULL : find_site(sites, task->tid, address);
    if (!site || !site->detour.lead)
        return DIVERT_NOTHING;
    g_autoptr(GArray) patches = patches_new();
    if (!alone || !plan(sites, site, address, patches))
        return divert_with_help(sites, tracer, task, site, address, alone);
    if (!patches->len)
        return DIVERT_NOTHING;
    plan_file(sites, task->tid, site->place, address, 0, patches);
    sites->frozen = !patches_write(patches, task->tid);
    return DIVERT_DONE;
}

bool sites_step_out(const struct sites *sites, struct stopped_thread thread, struct arch_regs *regs)
{
    unsigned long long *address = arch_instruction_pointer(regs);
    for (const struct diversion *each = sites->diversions; each < sites->diversions + sites->count;
         each++) {
        struct detour detour = each->site->detour;
        uint64_t into = *address - each->trampoline;
        bool at_padding = detour.padding && *address == each->address + detour.padding;
        if (into < detour.lead || at_padding) {
            *address = each->address - detour.lead + (at_padding ? 0 : into);
            return true;
        }
        if (into < TRAMPOLINE_SIZE)
            return arch_fast_path.leave_trampoline(thread, regs, into, each->address);
    }
    return false;
}

void sites_restore(struct sites *sites, pid_t tid)
{
    g_autoptr(GArray) patches = patches_new();
    FOR_EACH_CHANGE (sites, diversion, patch) {
        struct code_patch present = *patch;
        if (!tracee_read(tid, patch->address, present.bytes, patch->size) ||
            memcmp(present.bytes, patch->bytes, patch->size) != 0)
            continue; /* that library is gone */
        memcpy(present.bytes, original_of(diversion, patch), patch->size);
        g_array_append_val(patches, present);
    }
    patches_write(patches, tid);
    sites->frozen = true;
}
