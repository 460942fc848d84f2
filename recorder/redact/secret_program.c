#include "recorder/redact/secret_program.h"

#define EITHER (SECRET_JOINED | SECRET_SEPARATE)

enum {
    LONGEST_NAME = 24
};

static const struct secret_program programs[] = {
    /* Transfers and logins */
    {"curl", "uUE", EITHER, "--user --proxy-user --cert --proxy-cert -b", ':'},
    {"http https xh", "a", SECRET_SEPARATE, NULL, ':'},
    {"ab", "AP", SECRET_SEPARATE, NULL, ':'},
    {"lftp", "u", SECRET_SEPARATE, "--user", ','},
    {"smbclient rpcclient smbget", "U", EITHER, "--user", '%'},
    {"skopeo buildah podman", "", 0, "--creds --src-creds --dest-creds", ':'},
    {"login", "p", EITHER, "-P --apikey"}, /* docker login, helm registry login, az login */
    {"etcdctl", "", 0, "--user", ':'},
    {"sshpass", "p", EITHER | SECRET_WRAPS},
    {"plink pscp psftp", "", 0, "-pw"},
    {"ncftp ncftpget ncftpput oras jfrog", "p", SECRET_SEPARATE},
    {"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "w", EITHER},
    {"ldappasswd", "was", EITHER},
    {"ipmitool mosquitto_pub mosquitto_sub p4", "P", SECRET_SEPARATE},
    {"snmpget snmpset snmpwalk", "cAX", SECRET_SEPARATE},
    {"useradd usermod", "p", SECRET_SEPARATE},
    /* Databases */
    {"mysql mysqladmin mysqldump mysqlimport mysqlcheck mysqlshow mysqlsh mariadb mariadb-admin "
     "mariadb-dump",
     "p", SECRET_JOINED},
    {"mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher-shell", "p",
     EITHER},
    {"sqlcmd bcp osql tsql", "P", EITHER},
    {"redis-cli valkey-cli", "a", SECRET_SEPARATE, "--pass"},
    {"redis-server valkey-server", "", 0, "--requirepass --masterauth"},
    /* Publishing */
    {"nuget choco", "kp", SECRET_SEPARATE, "-sk"},
    {"twine altool", "p", EITHER},
    {"codecov codecov.sh codecovcli anaconda vercel flyctl doctl influx", "t", SECRET_SEPARATE},
    {"netlify", "a", SECRET_SEPARATE},
    {"cypress", "k", SECRET_SEPARATE},
    {"gitlab-runner", "rt", SECRET_SEPARATE},
    {"vsce ovsx", "p", SECRET_SEPARATE, "--pat"},
    {"npm pnpm yarn gem", "", 0, "--otp"},
    {"secret", "b", EITHER, "--body --value --from-literal"}, /* gh, az, kubectl */
    {"secretsmanager put-parameter", "", 0, "--secret-string --secret-binary --value"},
    /* Archives */
    {"7z 7za 7zr 7zz", "p", SECRET_JOINED},
    {"rar unrar", "p", SECRET_JOINED, "-hp"},
    {"zip unzip", "P", EITHER},
    /* Keys and signatures */
    {"openssl", "kK", SECRET_SEPARATE, "-hmac -macopt -srppass"},
    {"keytool", "", 0, "-new"},
    {"ssh-keygen", "NP", EITHER},
    {"signtool", "", 0, "/p -p"},
    {"osslsigncode", "", 0, "-pass"},
    {"azuresigntool AzureSignTool", "", 0, "-kvs -kva"},
    {"certutil", "", 0, "-p"},
    {"pk12util", "WK", SECRET_SEPARATE},
    {"pkcs11-tool softhsm2-util", "p", SECRET_SEPARATE, "--pin --so-pin --new-pin"},
    {"security", "pPwk", SECRET_SEPARATE},
};

/* The same letters mean something else to their other subcommands. */
static const struct {
    const char *subject, *verb;
    struct secret_program options;
} subcommands[] = {
    {"poetry", "publish", {.letters = "p", .traits = EITHER}},
    {"uv", "publish", {.letters = "pt", .traits = EITHER}},
    {"hatch", "publish", {.letters = "a", .traits = EITHER}},
    {"pdm", "publish", {.letters = "P", .traits = EITHER}},
    {"maturin", "publish", {.letters = "p", .traits = EITHER}},
    {"maturin", "upload", {.letters = "p", .traits = EITHER}},
    {"dev-certs", "https", {.letters = "p", .traits = SECRET_SEPARATE}},
    {"conan", "user", {.letters = "p", .traits = EITHER}},
    {"auth", "login", {.letters = "pt", .traits = EITHER}},            /* glab, crane */
    {"server", "create", {.letters = "p", .traits = SECRET_SEPARATE}}, /* az */
};

static const struct secret_phrase phrases[] = {
    {"config", "set", OPERANDS_SETTINGS},    /* npm, yarn, pip, gcloud */
    {"configure", "set", OPERANDS_SETTINGS}, /* aws */
    {"git", "config", OPERANDS_SETTINGS},
    {"npm", "set", OPERANDS_SETTINGS},
    {"pnpm", "set", OPERANDS_SETTINGS},
    {"poetry", "config", OPERANDS_SETTINGS},
    {"composer", "config", OPERANDS_SETTINGS},
    {"bundle", "config", OPERANDS_SETTINGS},
    {"env", "set", OPERANDS_SETTINGS},
    {"user-secrets", "set", OPERANDS_SETTINGS},
    {NULL, "setenv", OPERANDS_SETTINGS},
    {NULL, "nmcli", OPERANDS_SETTINGS},
    {"rclone", "config", OPERANDS_SETTINGS},
    {NULL, "convertto-securestring", OPERANDS_SECRET},
    {"cf", "auth", OPERANDS_SECRET, 1},
    {"cargo", "login", OPERANDS_SECRET},
    {"vault", "login", OPERANDS_SECRET},
    {"wandb", "login", OPERANDS_SECRET},
    {"snyk", "auth", OPERANDS_SECRET},
    {"operator", "unseal", OPERANDS_SECRET},
    {"openssl", "passwd", OPERANDS_SECRET},
    {"redis-cli", "auth", OPERANDS_SECRET},
    {"nuget", "setapikey", OPERANDS_SECRET},
    {"ngrok", "authtoken", OPERANDS_SECRET},
    {"cachix", "authtoken", OPERANDS_SECRET},
    {"config", "add-authtoken", OPERANDS_SECRET},
    {"alias", "set", OPERANDS_SECRET, 3},   /* MinIO: NAME URL USER PASSWORD */
    {NULL, "add_user", OPERANDS_SECRET, 1}, /* RabbitMQ */
    {NULL, "change_password", OPERANDS_SECRET, 1},
    {NULL, "wpa_passphrase", OPERANDS_SECRET, 1},
    {NULL, "htpasswd", OPERANDS_SECRET, 2},
    {"kv", "put", OPERANDS_PAIRS}, /* Vault */
    {"kv", "patch", OPERANDS_PAIRS},
    {"vault", "write", OPERANDS_PAIRS},
    {"secrets", "set", OPERANDS_PAIRS},
    {NULL, "sqlplus", OPERANDS_LOGIN},
    {NULL, "sqlldr", OPERANDS_LOGIN},
    {NULL, "expdp", OPERANDS_LOGIN},
    {NULL, "impdp", OPERANDS_LOGIN},
};

/* Returns a table from each name to its program. Every operand of a build is looked up in it. */
static gpointer index_programs(gpointer unused G_GNUC_UNUSED)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char **names = g_strsplit(programs[i].names, " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(by_name, *name, (gpointer)&programs[i]);
    }
    return by_name;
}

static struct range program_name(struct range word)
{
    struct range name = base_name(word);
    name.end -= ends_with(name, ".exe") ? strlen(".exe") : 0;
    return name;
}

const struct secret_program *secret_program_find(struct range subject, struct range word)
{
    static GOnce indexed = G_ONCE_INIT;
    for (size_t i = 0; length_of(subject) && i < G_N_ELEMENTS(subcommands); i++) {
        if (*word.start == *subcommands[i].verb && equals(word, subcommands[i].verb) &&
            equals(program_name(subject), subcommands[i].subject))
            return &subcommands[i].options;
    }
    struct range name = program_name(word);
    char text[LONGEST_NAME + 1] = "";
    if (length_of(name) > LONGEST_NAME)
        return NULL;
    memcpy(text, name.start, length_of(name));
    return g_hash_table_lookup(g_once(&indexed, index_programs, NULL), text);
}

bool secret_program_has_option(const struct secret_program *program, struct range option)
{
    for (const char *at = program->options; at && *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        if (length == length_of(option) && memcmp(at, option.start, length) == 0)
            return true;
        at += length;
    }
    return false;
}

const struct secret_phrase *secret_phrase_find(struct range subject, struct range verb)
{
    struct range word = *verb.start == '/' ? base_name(verb) : verb;
    char initial = g_ascii_tolower(*word.start);
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        const struct secret_phrase *phrase = &phrases[i];
        if (initial == *phrase->verb && equals(word, phrase->verb) &&
            (!phrase->subject ||
             (length_of(subject) && equals(program_name(subject), phrase->subject))))
            return phrase;
    }
    return NULL;
}
