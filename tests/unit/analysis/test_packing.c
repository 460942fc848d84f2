/* A packed snapshot comes back as the one that its recording gives. */
#include "analysis/compare/comparison.h"
#include "analysis/snapshot/packing.h"
#include "cli/io/recording_file.h"
#include "tests/support/fixture.h"

#include <criterion/criterion.h>

static struct recording *load(const char *name)
{
    g_autofree char *path = fixture_path(name);
    struct recording *recording = load_recording(path, NULL);
    cr_assert(recording, "%s", path);
    return recording;
}

/* Bytes are compared, so that a field which packed_fields.c lacks is noticed. */
static bool have_same_bytes(const void *a, const void *b, size_t size)
{
    return size == 0 || memcmp(a, b, size) == 0;
}

static void expect_same_job(const struct snapshot_job *direct, const struct snapshot_job *unpacked)
{
    struct snapshot_job copy;
    memcpy(&copy, unpacked, sizeof copy);
    copy.programs = direct->programs;
    copy.cache_use = direct->cache_use;
    cr_assert(have_same_bytes(&copy, direct, sizeof copy));
    for (uint32_t i = 0; i < direct->program_count; i++) {
        const struct program_use *was = &direct->programs[i], *is = &unpacked->programs[i];
        cr_expect(was->path == is->path && was->identity == is->identity && was->runs == is->runs &&
                  was->is_released == is->is_released && was->cpu_ns == is->cpu_ns &&
                  was->io_bytes == is->io_bytes);
    }
}

Test(packing, every_job_comes_back_as_it_was)
{
    static const char *const names[] = {
        "../snapshots/recordings/changed.buildprof",
        "../snapshots/recordings/failed.buildprof",
        "../snapshots/recordings/ninja.buildprof",
        "../snapshots/recordings/log.buildprof",
        "recordings/format-1.buildprof",
    };
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
        g_autoptr(recording) recording = load(names[n]);
        g_autoptr(build) build = build_new(recording);
        g_autoptr(GBytes) packed = snapshot_pack(build);
        g_autoptr(snapshot_set) set = snapshot_set_new();
        const struct snapshot *direct = snapshot_set_add(set, build, "direct");
        const struct snapshot *unpacked = snapshot_set_unpack(set, packed, "unpacked", NULL);
        cr_assert(unpacked && unpacked->job_count == direct->job_count, "%s", names[n]);
        cr_expect(unpacked->steady_versions == direct->steady_versions &&
                  unpacked->driver_inputs == direct->driver_inputs &&
                  unpacked->own_wall_ns == direct->own_wall_ns);
        for (uint32_t i = 0; i < direct->job_count; i++)
            expect_same_job(&direct->jobs[i], &unpacked->jobs[i]);
    }
}

Test(packing, damage_is_refused_or_harmless)
{
    g_autoptr(recording) recording = load("../snapshots/recordings/changed.buildprof");
    g_autoptr(build) build = build_new(recording);
    g_autoptr(GBytes) packed = snapshot_pack(build);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned refused = 0, rounds = 300;
    for (unsigned round = 0; round < rounds; round++) {
        size_t size = g_bytes_get_size(packed);
        uint8_t *data = g_memdup2(g_bytes_get_data(packed, NULL), size);
        for (int flaw = 0; flaw < 3; flaw++)
            data[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int(random);
        g_autoptr(GBytes) damaged = g_bytes_new_take(data, size);
        g_autoptr(snapshot_set) set = snapshot_set_new();
        const struct snapshot *new = snapshot_set_unpack(set, packed, "new", NULL);
        const struct snapshot *base = snapshot_set_unpack(set, damaged, "base", NULL);
        refused += !base;
        if (base)
            comparison_free(comparison_new(set, (struct side){&base, 1}, (struct side){&new, 1}));
    }
    cr_expect(refused > 0 && refused < rounds, "%u were refused", refused);
}
