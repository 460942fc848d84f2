/* Also tries what is done with a profile once it is read: summing it, and converting its names. */
#include "importers/profdata/sum.h"
#include "model/profile/demangle.h"
#include "tests/support/fuzz_importer.h"

static void use(const struct profile *part)
{
    g_autoptr(profdata_sum) sum = profdata_sum_new("sum");
    profdata_sum_add(sum, part, NULL);
    profdata_sum_add(sum, part, NULL);
    g_autoptr(profile) total = profdata_sum_finish(sum);
    g_assert(profile_validate(total, NULL));

    for (uint32_t string = 1; string < string_table_end(part->strings); string++) {
        g_free(demangle(profile_text(part, string)));
        g_free(demangle_and_tidy(profile_text(part, string)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_importer(&profdata_importer, data, size);
    g_autoptr(profile) part =
        importer_load(&profdata_importer, (struct bytes){data, size}, "fuzz", NULL);
    if (part)
        use(part);
    return 0;
}
