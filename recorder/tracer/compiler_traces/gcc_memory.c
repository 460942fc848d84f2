#include "recorder/tracer/compiler_traces/gcc_memory.h"

#include "recorder/sys/tracee_memory.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_MAPS = 1 << 20,
    MAX_MACRO_DEPTH = 16,
    MAP_ENTER = 0,
    MAP_LEAVE = 1,
    MAP_REASON_COUNT = 6,
};

/* Of libcpp's line_maps, which starts with a list of the maps of files and one of those of macros.
 * Each list starts with its address, and each map with its first place. */
static const struct layout {
    size_t place_size, list_size, count_at;
    size_t map_size, reason_at, file_at;
    size_t macro_map_size, expansion_at;
    uint64_t first_of_macros, first_index; /* the ranges of places; the last are of no use here */
} layouts[] = {
    {4, 24, 12, 24, 4, 8, 32, 24, 0x70000000, 0x80000000},                         /* GCC 9 to 14 */
    {8, 32, 16, 32, 8, 24, 40, 32, UINT64_C(0x70000000) << 31, UINT64_C(1) << 62}, /* from GCC 15 */
};

struct image {
    const char *bytes;
    size_t size;
};

static bool copy_from(struct image image, uint64_t offset, void *to, size_t size)
{
    return offset <= image.size && size <= image.size - offset &&
           memcpy(to, image.bytes + offset, size);
}

static bool is_named(struct image image, uint64_t offset, const char *name)
{
    char found[32];
    return copy_from(image, offset, found, strlen(name) + 1) &&
           memcmp(found, name, strlen(name) + 1) == 0;
}

static void search(struct image image, const Elf64_Shdr *symbols, const Elf64_Shdr *names,
                   struct gcc_variables *found)
{
    Elf64_Sym symbol;
    for (uint64_t at = 0;
         at < symbols->sh_size && copy_from(image, symbols->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol) {
        uint64_t name = names->sh_offset + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
            continue;
        if (is_named(image, name, "input_location")) {
            found->input_location = symbol.st_value;
            found->has_wide_locations = symbol.st_size == sizeof(uint64_t);
        } else if (is_named(image, name, "line_table")) {
            found->line_table = symbol.st_value;
        } else if (is_named(image, name, "at_eof")) {
            found->end_flag = symbol.st_value;
            found->lexes_ahead = true;
        } else if (is_named(image, name, "current_pass") && !found->lexes_ahead) {
            found->end_flag = symbol.st_value;
        }
    }
}

struct gcc_variables gcc_variables_find(int fd)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    struct image image = {file ? g_mapped_file_get_contents(file) : NULL,
                          file ? g_mapped_file_get_length(file) : 0};
    Elf64_Ehdr head;
    if (!copy_from(image, 0, &head, sizeof head) || head.e_ident[EI_CLASS] != ELFCLASS64)
        return (struct gcc_variables){0};
    struct gcc_variables found = {head.e_entry};
    Elf64_Shdr symbols, names;
    for (unsigned i = 0; i < head.e_shnum; i++) {
        if (copy_from(image, head.e_shoff + i * sizeof symbols, &symbols, sizeof symbols) &&
            symbols.sh_type == SHT_DYNSYM &&
            copy_from(image, head.e_shoff + symbols.sh_link * sizeof names, &names, sizeof names)) {
            search(image, &symbols, &names, &found);
            break;
        }
    }
    return found.input_location && found.end_flag ? found : (struct gcc_variables){0};
}

struct gcc_variables gcc_variables_at(struct gcc_variables variables, uint64_t entry)
{
    uint64_t base = entry - variables.entry;
    variables.entry += base;
    variables.input_location += base;
    variables.line_table += base;
    variables.end_flag += base;
    return variables;
}

/* Returns 0 if it cannot be read. Both processors are little-endian. */
static uint64_t read_number(pid_t pid, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return tracee_read(pid, address, &number, size) ? number : 0;
}

/* Returns the place where the macro that @place is in was used. Their maps run downwards. */
static uint64_t leave_macro(pid_t pid, const struct layout *layout, uint64_t list, uint64_t place)
{
    uint64_t maps = read_number(pid, list, sizeof maps);
    uint64_t count = read_number(pid, list + layout->count_at, layout->place_size), low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (read_number(pid, maps + middle * layout->macro_map_size, layout->place_size) > place)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t map = maps + low * layout->macro_map_size;
    return low < count ? read_number(pid, map + layout->expansion_at, layout->place_size) : 0;
}

uint64_t gcc_read_place(pid_t pid, const struct gcc_variables *variables, bool in_macros)
{
    const struct layout *layout = &layouts[variables->has_wide_locations];
    uint64_t place = read_number(pid, variables->input_location, layout->place_size);
    if (read_number(pid, variables->end_flag, sizeof(uint32_t)))
        return GCC_PLACE_END;
    for (int depth = 0; in_macros && depth < MAX_MACRO_DEPTH && place >= layout->first_of_macros &&
                        place < layout->first_index;
         depth++) {
        uint64_t table = read_number(pid, variables->line_table, sizeof table);
        place = leave_macro(pid, layout, table + layout->list_size, place);
    }
    return place < layout->first_of_macros ? place : 0;
}

static uint64_t number_at(const char *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static void clear_change(void *change)
{
    g_free(((struct gcc_file_change *)change)->path);
}

static GArray *list_changes(pid_t pid, const struct layout *layout, const char *maps, size_t count,
                            bool with_paths)
{
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct gcc_file_change));
    g_array_set_clear_func(changes, clear_change);
    uint64_t last = 0;
    for (const char *map = maps; map < maps + count * layout->map_size; map += layout->map_size) {
        struct gcc_file_change change = {number_at(map, layout->place_size)};
        uint8_t reason = map[layout->reason_at];
        change.enters = reason == MAP_ENTER;
        char path[PATH_MAX];
        if (change.place < last || reason >= MAP_REASON_COUNT ||
            (change.enters && with_paths &&
             !tracee_read_string(pid, number_at(map + layout->file_at, 8), path, sizeof path)))
            return NULL;
        last = change.place;
        change.path = change.enters && with_paths ? g_strdup(path) : NULL;
        if (reason == MAP_ENTER || reason == MAP_LEAVE)
            g_array_append_val(changes, change);
    }
    return changes->len ? g_steal_pointer(&changes) : NULL;
}

GArray *gcc_read_file_changes(pid_t pid, const struct gcc_variables *variables, bool with_paths)
{
    const struct layout *layout = &layouts[variables->has_wide_locations];
    uint64_t table = read_number(pid, variables->line_table, sizeof table);
    uint64_t count = read_number(pid, table + layout->count_at, layout->place_size);
    if (!count || count > MAX_MAPS)
        return NULL;
    g_autofree char *maps = g_malloc(count * layout->map_size);
    return tracee_read(pid, read_number(pid, table, sizeof table), maps, count * layout->map_size)
               ? list_changes(pid, layout, maps, count, with_paths)
               : NULL;
}
