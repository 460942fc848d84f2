/*
 * Five passes over each argument, all linear: for shapes, for punctuation, for substitutions, for
 * words that announce the next, and for what a script feeds to a command. Shell syntax is only
 * approximated, erring towards hiding too much.
 */
#include "recorder/redact/secret_scan.h"

#include "recorder/redact/secret_command.h"

void secret_scan(const char *const *argv, struct secret_finds *finds)
{
    struct command_state state = {0};
    for (size_t i = 0; argv[i]; i++) {
        struct range last = state.previous;
        const struct scan scan = {
            .finds = finds,
            .index = i,
            .text = argv[i],
            .end = argv[i] + strlen(argv[i]),
            .is_script = length_of(last) > 1 && last.start[0] == '-' && last.end[-1] == 'c',
            .previous = last,
            .is_last = !argv[i + 1],
        };
        for (struct range found = {.end = scan.text};
             (found.start = secret_shape_find(found.end, &found.end));)
            secret_report(&scan, found);
        if (strpbrk(scan.text, "=:<"))
            secret_syntax_scan(&scan);
        secret_substitution_scan(&scan);
        secret_command_scan(&scan, &state, (struct range){scan.text, scan.end});
        if (strpbrk(scan.text, BLANKS)) {
            secret_command_scan_script(&scan);
            secret_input_scan(&scan);
        }
    }
}
