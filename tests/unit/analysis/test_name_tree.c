/* The tree of names, against a model that holds every path and moves each one by itself. */
#include "analysis/files/file_history.h"
#include "analysis/files/name_tree.h"

#include <criterion/criterion.h>

enum {
    /* Paths are the nodes of a binary tree: 1 is the root, and n holds 2n and 2n + 1. */
    NODES = 32,
    FIRST_FILE = 16, /* the deepest are files; those above are folders */
    STEPS = 300,
    SEEDS = 300,
};

struct model {
    struct string_table *paths;
    struct name_tree *tree;
    uint32_t path[NODES];
    uint32_t inode[NODES]; /* the step that created the file that is there, or 0 */
    struct file_version versions[STEPS + 1], *content[STEPS + 1];
    /* By path. */
    struct file_version *heard[NODES + 1];
    uint32_t heard_step[NODES + 1];
    /* By the step that wrote a name: its entry, and the node where the model has it now. */
    uint32_t entry[STEPS + 1], place[STEPS + 1];
};

static void hear(void *data, uint32_t path, struct file_version *version, uint32_t step)
{
    struct model *model = data;
    cr_assert(path <= NODES && step >= model->heard_step[path]);
    model->heard[path] = version;
    model->heard_step[path] = step;
}

static void start(struct model *model, GRand *rand)
{
    model->paths = string_table_new();
    model->path[1] = string_table_intern(model->paths, "/r");
    for (uint32_t node = 2; node < NODES; node++) {
        g_autofree char *text = g_strconcat(string_table_get(model->paths, model->path[node / 2]),
                                            node % 2 ? "/a" : "/ab", NULL);
        model->path[node] = string_table_intern(model->paths, text);
    }
    model->tree = name_tree_new(model->paths, hear, model);
    for (uint32_t node = g_rand_boolean(rand) ? 2 : 4; node < FIRST_FILE; node++)
        name_tree_expect_move(model->tree, model->path[node]);
}

static void relocate(struct model *model, uint32_t from, uint32_t to, uint32_t back)
{
    for (uint32_t step = 1; step <= STEPS; step++) {
        uint32_t *place = &model->place[step];
        *place = *place == from ? to : *place == to && to ? back : *place;
    }
}

/* How many files are at or below @node. */
static uint32_t count_files(const struct model *model, uint32_t node)
{
    uint32_t width = 1, count = 0;
    for (; node < FIRST_FILE; node *= 2)
        width *= 2;
    for (uint32_t i = 0; i < width; i++)
        count += model->inode[node + i] != 0;
    return count;
}

static void move(struct model *model, uint32_t from, uint32_t to, bool exchange)
{
    bool is_file = from >= FIRST_FILE;
    if (from == to || (is_file ? !model->inode[from] || (exchange && !model->inode[to]) ||
                                     model->inode[from] == model->inode[to]
                               : !exchange && count_files(model, to)))
        return;
    name_tree_move(model->tree, model->path[from], model->path[to], exchange);
    uint32_t width = 1;
    for (; from < FIRST_FILE; from *= 2, to *= 2)
        width *= 2;
    for (uint32_t i = 0; i < width; i++) {
        uint32_t coming = exchange ? model->inode[to + i] : 0;
        model->inode[to + i] = model->inode[from + i];
        model->inode[from + i] = coming;
        relocate(model, from + i, to + i, (exchange ? from : to) + i);
    }
}

static void change(struct model *model, GRand *rand, uint32_t step)
{
    uint32_t file = g_rand_int_range(rand, FIRST_FILE, NODES);
    uint32_t other = g_rand_int_range(rand, FIRST_FILE, NODES);
    int choice = g_rand_int_range(rand, 0, 12);
    name_tree_step(model->tree, step);
    if (choice == 0) {
        name_tree_write(model->tree, model->path[file], &model->versions[step]);
        model->inode[file] = model->inode[file] ? model->inode[file] : step;
        model->content[model->inode[file]] = &model->versions[step];
        model->entry[step] = name_tree_entry(model->tree, model->path[file]);
        model->place[step] = file;
    } else if (choice == 1 && step % 2) {
        name_tree_delete(model->tree, model->path[file]);
        model->inode[file] = 0;
        relocate(model, file, 0, 0);
    } else if (choice == 2 && model->inode[file] && !model->inode[other]) {
        name_tree_link(model->tree, model->path[file], model->path[other]);
        model->inode[other] = model->inode[file];
    } else if (choice > 2) {
        int up = g_rand_int_range(rand, 0, name_tree_may_move(model->tree, model->path[2]) ? 4 : 3);
        move(model, file >> up, other >> up, g_rand_boolean(rand));
    }
}

Test(name_tree, agrees_with_a_naive_model)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autofree struct model *model = g_new0(struct model, 1);
        start(model, rand);
        for (uint32_t step = 1; step <= STEPS; step++) {
            change(model, rand, step);
            if (g_rand_int_range(rand, 0, 8)) /* a visit would hide what is told late */
                continue;
            uint32_t node = g_rand_int_range(rand, FIRST_FILE, NODES), path = model->path[node];
            struct file_version *truth = model->content[model->inode[node]];
            cr_assert(name_tree_get(model->tree, path) == truth && model->heard[path] == truth,
                      "seed %u, step %u", seed, step);
        }
        name_tree_visit_all(model->tree);
        for (uint32_t node = FIRST_FILE; node < NODES; node++)
            cr_assert(model->heard[model->path[node]] == model->content[model->inode[node]],
                      "seed %u, node %u", seed, node);
        for (uint32_t step = 1; step <= STEPS; step++)
            if (name_tree_locate(model->tree, model->entry[step]) !=
                model->path[model->place[step]])
                cr_assert_fail("seed %u: the file of step %u is lost", seed, step);
        name_tree_free(model->tree);
        string_table_free(model->paths);
    }
}
