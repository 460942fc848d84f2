#include "recorder/redact/secret_command.h"

static void report_option_value(const struct scan *scan, struct range value, enum secrecy secrecy,
                                char divider)
{
    if (divider) {
        const char *at = memchr(value.start, divider, length_of(value));
        if (!at)
            return;
        /* "KEY:" is how an API key is passed as the user. */
        value = at + 1 == value.end ? (struct range){value.start, at}
                                    : (struct range){at + 1, value.end};
    }
    secret_report_value(scan, unquote(value), secrecy);
}

/* A file or a target may be named like a program, among the flags of a compiler. */
static bool is_compiler_flag(struct range word)
{
    return equals_any(word, WORDS("-pthread", "-pipe", "-pie", "-pg")) ||
           starts_with(word, "-pedantic") || starts_with(word, "-print-");
}

/* Returns where the secret of this option starts: word.end for the next word, NULL for none. */
static const char *find_option_value(const struct secret_program *program, struct range word)
{
    const char *sign = memchr(word.start, '=', length_of(word));
    if (secret_program_has_option(program, (struct range){word.start, sign ? sign : word.end}))
        return sign ? sign + 1 : word.end;
    if (*word.start != '-' || word.start[1] == '-' || is_compiler_flag(word))
        return NULL;
    if (program->traits & SECRET_JOINED && length_of(word) > 2) {
        if (is_one_of(word.start[1], program->letters) &&
            !equals_any(word, WORDS("-password", "-passwd")))
            return word.start + 2;
        if (length_of(word) > 3 &&
            secret_program_has_option(program, (struct range){word.start, word.start + 3}))
            return word.start + 3;
    }
    /* Short options cluster, as in -fsSLu. Those of openssl are words, such as -check. */
    bool is_short = length_of(word) == 2 || program->traits & SECRET_JOINED;
    return program->traits & SECRET_SEPARATE && is_short &&
                   is_one_of(word.end[-1], program->letters)
               ? word.end
               : NULL;
}

static void scan_program_option(const struct scan *scan, struct command_state *state,
                                struct range word)
{
    const struct secret_program *program = state->program;
    const char *value = find_option_value(program, word);
    if (!value)
        return;
    bool takes_pair =
        starts_with(word, "--from-literal") || (program->divider && equals(word, "-b"));
    char divider = takes_pair ? '=' : program->divider;
    if (value < word.end) {
        report_option_value(scan, (struct range){value, word.end}, SECRECY_CERTAIN, divider);
    } else {
        state->next_secrecy = SECRECY_CERTAIN;
        state->next_divider = divider;
    }
    if (program->traits & SECRET_WRAPS)
        state->program = NULL; /* in "sshpass -p x ssh -p 22", the second is a port */
}

static void scan_option(const struct scan *scan, struct command_state *state, struct range word)
{
    /* Neither -Ipath/token nor -ltoken nor -DTOKEN takes a value. */
    if (!is_one_of(word.start[1], "DILUlo") && name_before(scan, word.end).start == word.start)
        state->next_secrecy = secret_rate(word);
    if (equals_any(word, WORDS("--pwd", "-pwd")))
        state->next_secrecy = SECRECY_LIKELY;
    if (state->has_secret_name && equals(word, "--value"))
        state->next_secrecy = SECRECY_CERTAIN;
    if (state->harmless && equals(state->subject, "htpasswd") &&
        memchr(word.start, 'n', length_of(word)))
        state->harmless--; /* it prints, and so takes no file */
}

/* In "cc -o mysql -p", mysql is not the program. Nor is it in "mysql -u login". */
static bool takes_name(struct range option)
{
    return length_of(option) == 2 && option.start[0] == '-' && is_one_of(option.start[1], "oCILuh");
}

/* password X in a .netrc; PASSWORD 'X', IDENTIFIED BY 'X' and PASSWORD FOR me = 'X' in SQL;
 * storePassword 'X' for Gradle */
static void scan_keyword(struct command_state *state, struct range word)
{
    const char *next = word.end + strspn(word.end, " ");
    bool quote_follows = next > word.end && is_one_of(next[*next == '\\'], QUOTES);
    if (equals_any(word, WORDS("machine", "login", "identified", "mysqladmin")) ||
        (equals(word, "password") && g_ascii_strncasecmp(next, "for ", strlen("for ")) == 0))
        state->has_account = true;
    else if (!quote_follows ? state->has_account && equals(word, "password")
                            : ends_with(word, "password") ||
                                  (state->has_account && equals_any(word, WORDS("by", "="))))
        state->next_secrecy = SECRECY_CERTAIN;
}

/* Returns whether @word ends a phrase. */
static bool scan_operand(struct command_state *state, struct range word)
{
    const struct secret_program *program = secret_program_find(state->subject, word);
    state->program = program ? program : state->program;
    const struct secret_phrase *phrase = secret_phrase_find(state->subject, word);
    if (phrase) {
        state->operands = phrase->operands;
        state->harmless = phrase->harmless;
    }
    if (*word.start != '+') /* cargo +nightly login */
        state->subject = phrase && !phrase->subject ? base_name(word) : word;
    return phrase;
}

static void expect_setting(const struct scan *scan, struct command_state *state, struct range word)
{
    struct range name = name_before(scan, word.end);
    enum secrecy secrecy = secret_name_rate(name.start, length_of(name));
    state->next_secrecy = secrecy == SECRECY_POSSIBLE ? SECRECY_LIKELY : secrecy;
    if (starts_with(name, "github-oauth.") || equals(name, "npmAuthIdent")) /* Composer, Yarn */
        state->next_secrecy = SECRECY_CERTAIN;
    if (!state->next_secrecy &&
        (ends_with(name, ".com") || ends_with(name, ".org") || ends_with(name, ".io"))) {
        state->next_secrecy = SECRECY_CERTAIN; /* HOST USER:PASSWORD, for Bundler */
        state->next_divider = ':';
    }
    if (starts_with(name, "http-basic.")) { /* USER PASSWORD, for Composer and Poetry */
        state->operands = OPERANDS_SECRET;
        state->harmless = 1;
    }
}

/* After a phrase, a secret needs no option to announce it. */
static void follow_phrase(const struct scan *scan, struct command_state *state, struct range word,
                          bool ends_phrase)
{
    bool is_operand = *word.start != '-' && !ends_phrase;
    if (state->operands == OPERANDS_SECRET) {
        state->harmless -= is_operand && state->harmless;
        if (!state->harmless &&
            !equals_any(word, WORDS("--color", "--config", "--registry", "-Z", "-salt", "-in")))
            state->next_secrecy = SECRECY_CERTAIN;
    } else if (is_operand && state->operands == OPERANDS_SETTINGS) {
        if (!memchr(word.start, '=', length_of(word)))
            expect_setting(scan, state, word);
    } else if (is_operand && state->operands == OPERANDS_PAIRS) {
        report_option_value(scan, word, SECRECY_CERTAIN, '=');
    } else if (is_operand && *word.start != '@') {
        const char *at_sign = memrchr(word.start, '@', length_of(word));
        report_option_value(scan, (struct range){word.start, at_sign ? at_sign : word.end},
                            SECRECY_CERTAIN, '/');
        state->operands = OPERANDS_PLAIN;
    }
}

/* Whether @word is the value that the word before announced. */
static bool is_announced(const struct command_state *state, struct range word)
{
    if (state->next_secrecy < SECRECY_LIKELY)
        return false;
    bool is_option = length_of(word) > 1 && word.start[0] == '-';
    if (state->operands == OPERANDS_SECRET) /* vault login -method=ldap username=me */
        return !is_option && !starts_with(word, "username=");
    /* A password may start with a dash, but "--token --verbose" has none. */
    return !is_option || (state->next_secrecy == SECRECY_CERTAIN && word.start[1] != '-' &&
                          length_of(word) >= SHORTEST_DOUBTFUL_VALUE);
}

void secret_command_scan(const struct scan *scan, struct command_state *state, struct range word)
{
    struct command_state before = *state;
    state->previous = word;
    state->next_secrecy = SECRECY_NONE;
    state->next_divider = '\0';
    /* OpenSSL's. It comes first so that the secret is known without its prefix. */
    if (starts_with(word, "pass:") && length_of(word) > strlen("pass:")) {
        report_option_value(scan, word, SECRECY_CERTAIN, ':');
        return;
    }
    if (is_announced(&before, word)) {
        /* pulumi config set --secret NAME VALUE */
        if (state->operands == OPERANDS_SETTINGS && equals(before.previous, "--secret")) {
            state->next_secrecy = SECRECY_CERTAIN;
            return;
        }
        report_option_value(scan, word, before.next_secrecy, before.next_divider);
        if (state->operands == OPERANDS_SECRET)
            state->operands = OPERANDS_PLAIN;
        return;
    }
    bool ends_phrase = false;
    if (length_of(word) > 1 && word.start[0] == '-') {
        scan_option(scan, state, word);
    } else if (word.end == scan->end && scan->is_last && !state->operands) {
        return; /* nothing follows for it to announce; every path ends here */
    } else if (equals_any(before.previous, WORDS("--name", "--key"))) {
        state->has_secret_name = secret_name_rate(word.start, length_of(word)) == SECRECY_CERTAIN;
    } else if (equals_any(before.previous, WORDS("--arg", "--argjson"))) { /* jq's NAME VALUE */
        state->next_secrecy = secret_name_rate(word.start, length_of(word));
    } else if (length_of(word) && !takes_name(before.previous)) {
        scan_keyword(state, word);
        ends_phrase = scan_operand(state, word);
    }
    if (state->program && length_of(word) > 1 && is_one_of(*word.start, "-/"))
        scan_program_option(scan, state, word);
    if (state->operands != OPERANDS_PLAIN && length_of(word))
        follow_phrase(scan, state, word, ends_phrase);
}

/* A word ends at a \n too, which printf or echo will make a line end. */
static const char *end_of_word(const char *at, const char *limit)
{
    while (at < limit && !is_one_of(*at, WORD_ENDS) && !(at[0] == '\\' && is_one_of(at[1], "nt")))
        at++;
    return at;
}

void secret_command_scan_script(const struct scan *scan)
{
    bool names_netrc = strstr(scan->text, "netrc");
    struct command_state state = {.has_account = names_netrc};
    for (const char *at = scan->text; *at;) {
        if (is_one_of(*at, WORD_ENDS)) {
            /* An entry of a .netrc may run over lines. */
            bool has_account = names_netrc || (state.has_account && is_one_of(*at, BLANKS));
            if (!is_one_of(*at, " \t"))
                state = (struct command_state){.has_account = has_account};
            at++;
        } else if (at[0] == '\\' && is_one_of(at[1], "\nnt")) {
            at += 2;
        } else {
            struct range word = {at, end_of_word(at, scan->end)};
            bool is_value = state.next_secrecy >= SECRECY_LIKELY &&
                            (!state.has_account || is_one_of(at[*at == '\\'], QUOTES));
            bool may_hold_value =
                state.operands == OPERANDS_PAIRS ||
                (state.program && *at == '-' && find_option_value(state.program, word));
            if (is_value || may_hold_value)
                word = secret_read_word(at, '\0');
            secret_command_scan(scan, &state, unquote(word));
            at = word.end;
        }
    }
}
