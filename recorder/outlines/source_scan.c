#include "recorder/outlines/source_scan.h"

#include "recorder/outlines/declarations.h"

enum {
    MAX_CONDITIONS = 64, /* one in another */
    MAX_INCLUDES = 4096,
    MAX_SPELLING = 1024,
};

/* An #if that is open. */
struct condition {
    guint first_include; /* of its present branch */
    bool is_guard;
    struct declarations before;
};

struct scanner {
    struct source_scan *scan;
    struct c_lexer lexer;
    struct declarations declarations;
    GHashTable *mentions; /* the set of scan.mentioned, or NULL if none are wanted */
    struct condition conditions[MAX_CONDITIONS];
    uint32_t depth, directives;
    bool has_defined;
};

static void mention(const struct scanner *scanner, struct c_token token, enum c_token_kind before)
{
    if (!scanner->mentions || token.kind != C_NAME || before == C_MEMBER)
        return;
    uint32_t name = name_hash(token.text, token.length) | (before == C_SCOPE ? NAME_SCOPED : 0);
    if (g_hash_table_add(scanner->mentions, GUINT_TO_POINTER(name)))
        g_array_append_val(scanner->scan->mentioned, name);
}

static void take_include(struct scanner *scanner)
{
    struct source_scan *scan = scanner->scan;
    const char *start = scanner->lexer.at + strspn(scanner->lexer.at, " \t");
    if (*start != '<' && *start != '"')
        return;
    size_t length = 1 + strcspn(start + 1, *start == '<' ? ">\n" : "\"\n");
    if (start[length] <= '\n' || length > MAX_SPELLING || scan->includes->len == MAX_INCLUDES)
        return;
    struct outline_include include = {scanner->lexer.line, scan->tokens};
    g_array_append_val(scan->includes, include);
    g_ptr_array_add(scan->spellings, g_strndup(start, length + 1));
    scan->plain_includes += !scanner->has_defined && !scan->tokens;
    scanner->lexer.at = start + length + 1;
}

/* Those of an inner branch have been given theirs already. */
static void close_branch(const struct scanner *scanner, struct condition *condition)
{
    const GArray *includes = scanner->scan->includes;
    for (guint i = condition->first_include; !condition->is_guard && i < includes->len; i++) {
        struct outline_include *include = &g_array_index(includes, struct outline_include, i);
        if (!include->branch_end) {
            include->branch_first = condition->first_include;
            include->branch_end = includes->len;
        }
    }
    condition->first_include = includes->len;
    condition->is_guard = false;
}

static void take_condition(struct scanner *scanner, struct c_token word)
{
    struct condition *inner =
        scanner->depth - 1 < MAX_CONDITIONS ? &scanner->conditions[scanner->depth - 1] : NULL;
    if (*word.text == 'i') {
        bool is_negated = c_token_is(word, "ifndef") ||
                          scanner->lexer.at[strspn(scanner->lexer.at, " \t")] == '!';
        if (scanner->depth++ < MAX_CONDITIONS)
            scanner->conditions[scanner->depth - 1] =
                (struct condition){scanner->scan->includes->len,
                                   is_negated && !scanner->directives && !scanner->scan->tokens,
                                   scanner->declarations};
        return;
    }
    if (inner)
        close_branch(scanner, inner);
    if (c_token_is(word, "endif"))
        scanner->depth -= scanner->depth > 0;
    else if (inner) /* each branch may open the same brace */
        scanner->declarations = inner->before;
}

static void take_define(struct scanner *scanner)
{
    struct c_token name = c_lexer_next(&scanner->lexer);
    uint32_t macro = name_hash(name.text, name.length) | NAME_MACRO;
    g_array_append_val(scanner->scan->declared, macro);
    scanner->has_defined |= !(scanner->directives == 1 && scanner->depth == 1); /* but the guard */
}

static void take_directive(struct scanner *scanner)
{
    scanner->lexer.in_directive = true;
    struct c_token token = c_lexer_next(&scanner->lexer);
    if (c_token_is(token, "include") || c_token_is(token, "include_next") ||
        c_token_is(token, "import"))
        take_include(scanner);
    else if (c_token_is(token, "define") || c_token_is(token, "undef"))
        take_define(scanner);
    else if (g_str_has_prefix(token.text, "if") || g_str_has_prefix(token.text, "el") ||
             c_token_is(token, "endif"))
        take_condition(scanner, token);
    scanner->directives += !c_token_is(token, "pragma");
    while (scanner->lexer.in_directive && token.kind != C_END) {
        enum c_token_kind before = token.kind;
        token = c_lexer_next(&scanner->lexer);
        mention(scanner, token, before);
    }
}

struct source_scan *source_scan_new(const char *text, bool wants_mentions)
{
    struct source_scan *scan = g_new(struct source_scan, 1);
    *scan = (struct source_scan){
        .includes = g_array_new(FALSE, FALSE, sizeof(struct outline_include)),
        .spellings = g_ptr_array_new_with_free_func(g_free),
        .declared = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .mentioned = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    g_autoptr(GHashTable) mentions = wants_mentions ? g_hash_table_new(NULL, NULL) : NULL;
    text += g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    struct scanner scanner = {scan, {text, 1}, {scan->declared}, mentions};
    for (struct c_token token; (token = c_lexer_next(&scanner.lexer)).kind != C_END;) {
        if (c_token_mark(token) == '#') {
            take_directive(&scanner);
            continue;
        }
        scan->tokens++;
        mention(&scanner, token, scanner.declarations.last.kind);
        declarations_take(&scanner.declarations, token);
        scan->opens_namespace |= scanner.declarations.opens_namespace;
    }
    return scan;
}

void source_scan_free(struct source_scan *scan)
{
    if (!scan)
        return;
    g_array_unref(scan->includes);
    g_ptr_array_unref(scan->spellings);
    g_array_unref(scan->declared);
    g_array_unref(scan->mentioned);
    g_free(scan);
}
